"""A machine's `power_parameters`."""

# Annotations are not postponed here: pydantic 2.7 cannot resolve a postponed __pydantic_extra__.

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from maasflow.model.secret import Secret
from maasflow.model.spec import Power
from maasflow.pillar.power_drivers import PARAMETERS
from maasflow.pillar.redact import has_login, is_encrypted, may_hold_secret
from maasflow.pillar.sections.section import Section, Unknown
from maasflow.pillar.sections.values import Name, as_text

_NOVA = ("nova_id", "os_tenantname", "os_username", "os_password", "os_authurl")
_OLD_SPELLINGS = {"power_password": "power_pass"} | {f"power_{name}": name for name in _NOVA}
_PASSWORDS = ("power_pass", "power_token", "power_token_secret")
_CURLY_QUOTES = re.compile("[\u2018\u201c\u201e].*[\u2019\u201c\u201d]")


def _parameter(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else as_text(value)
    if is_encrypted(text):
        raise ValueError("This is still encrypted, and would lock the BMC's account. Decrypt the pillar first.")
    if _CURLY_QUOTES.fullmatch(text):
        raise ValueError("This is in curly quotes, which would be sent as part of it: use straight ones.")
    return text


def _password(value: object) -> str:
    return _parameter(as_text(value))


def _lacks_password(given: dict[str, str]) -> bool:
    return bool(given.get("power_user")) and not any(map(given.get, _PASSWORDS))


Parameter = Annotated[str, BeforeValidator(_parameter)]
Password = Annotated[str, BeforeValidator(_password)]


class PowerSection(Section):
    """The machine's power settings. Any other parameter of the power type is accepted too."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Parameter]

    unknown = Unknown.PASSED_ON
    accepted = critical = PARAMETERS.union(_OLD_SPELLINGS, {"power_type", "credentials"})

    power_type: Name = Field(default=None, description="MAAS's name for the driver, such as ipmi, redfish or virsh.")
    power_address: Parameter | None = Field(default=None, description="The address of the BMC.")
    power_user: Parameter | None = Field(default=None, description="The BMC's user.")
    power_pass: Password | None = Field(default=None, description="The BMC's password.", repr=False)
    power_password: Password | None = Field(default=None, description="The old spelling of power_pass.", repr=False)
    credentials: Literal["kept"] | None = Field(
        default=None, description="kept: only MAAS has the BMC's credentials, so no recipe deletes the machine."
    )

    @property
    def _given(self) -> dict[str, str]:
        return {key: value for key, value in (vars(self) | (self.model_extra or {})).items() if value is not None}

    def overruled(self) -> dict[str, str]:
        """Each old spelling whose value is not used, with the spelling whose other value is."""
        given = self._given
        return {
            old: new for old, new in _OLD_SPELLINGS.items() if old in given and given.get(new, given[old]) != given[old]
        }

    def spec(self, type_beside: str | None) -> Power | None:
        """The settings under MAAS's names, or None if the pillar has none."""
        given = self._given
        power_type = given.pop("power_type", type_beside)
        kept = given.pop("credentials", None) is not None
        if not given and not power_type:
            return None
        for old in [key for key in given if key in _OLD_SPELLINGS]:
            given.setdefault(_OLD_SPELLINGS[old], given.pop(old))
        kept = kept or _lacks_password(given)
        parameters: dict[str, str | Secret] = {
            key: Secret(value) if may_hold_secret(key) or has_login(value) else value for key, value in given.items()
        }
        return Power(power_type.lower() if power_type else Power.type, parameters, kept)
