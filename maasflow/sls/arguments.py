"""Declares what each function and state takes, and parses the arguments as YAML and Salt's command line give them.

Parsing sends nothing, so `maasflow apply` can check every state's arguments before the first one runs.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from maasflow import api
from maasflow.api._options import BadArgument, ConnectionOptions, JournalOptions, Option, options_of, switch
from maasflow.api._request import rollout_of
from maasflow.api._selection import SELECTORS, names_machines, select
from maasflow.api._stages import only_sections
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar, MaasflowError, did_you_mean
from maasflow.model.hooks import HOOK_KEYWORDS
from maasflow.model.text import parse_bool
from maasflow.sls.context import Context
from maasflow.sls.returns import Return, failure, state_return

Data = dict[str, Any]
Options = Mapping[str, Option]

_KEY_SOURCES = ("api_key", "api_key_file", "profile")
_TEXTS = ("url", *_KEY_SOURCES, "ca_cert", "state_dir")
#: What may stand under `maasflow:` in a minion's configuration or pillar, and in any call.
SETTINGS = {
    name: each for name, each in {**options_of(ConnectionOptions), **options_of(JournalOptions)}.items() if each.salt
}
_COMMON = SETTINGS | {"test": switch()}
#: For a function or a state that wipes machines in service. Salt cannot ask, so it needs this or a selection.
CONFIRM = {"confirm": switch()}


def salt_options(function: Callable[..., Any], *without: str) -> dict[str, Option]:
    """The options of an API function that Salt offers, apart from the settings."""
    return {
        name: each for name, each in options_of(function).items() if each.salt and name not in (*SETTINGS, *without)
    }


@dataclass(frozen=True)
class Function:
    """An execution function. It returns `on_error(error)` where it would raise."""

    name: str
    run: Callable[[Context, Data], Any]
    options: Options = field(default_factory=dict)
    takes_names: bool = False  # whether positional arguments are allowed: `machines` if that is an option, else `names`
    needs_pillar: bool = True
    on_error: Callable[[MaasflowError], Return] = failure
    selects_in_maas: bool = False  # its `machines` need not be in the pillar

    @property
    def own_arguments(self) -> tuple[str, ...]:
        """Its named parameters under Salt: none, since it takes `**kwargs`."""
        return ()

    def parse(self, context: Context, /, *args: Any, **kwargs: Any) -> tuple[Context, Data]:
        """What `run` gets, or BadInput."""
        if args and not self.takes_names:
            raise BadInput(f"{self.name} takes only named arguments: write each as name=value.")
        context, names = context if self.needs_pillar else replace(context, pillar={}), names_in(args)
        if names and "machines" in self.options:
            if kwargs.get("machines") is not None:
                raise BadInput("Name the machines once: by position, or as machines.")
            kwargs["machines"], names = names, None
        context, given = parse_arguments(context, kwargs, self.options, selects_in_maas=self.selects_in_maas)
        if "confirm" in self.options:
            _take_confirmation(self.name, given, needed=not context.test)
        return context, given | ({"names": names} if names else {})

    def __call__(self, context: Context, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.run(*self.parse(context, *args, **kwargs))
        except MaasflowError as error:
            return self.on_error(context.caught(error))


@dataclass(frozen=True)
class State:
    """A state function. `run` gets the state's name, and the arguments that have a value."""

    name: str
    run: Callable[[Context, str, Data], Return]
    required: tuple[str, ...] = ()  # these and `optional` are its own, and are passed on unparsed
    optional: tuple[str, ...] = ()
    options: Options = field(default_factory=dict)

    @property
    def own_arguments(self) -> tuple[str, ...]:
        """The arguments that are not the API's. A `url` among them is not MAAS's, and must never get the key."""
        return (*self.required, *self.optional)

    def parse(self, context: Context, /, name: str, **kwargs: Any) -> tuple[Context, Data]:
        """What `run` gets, or BadInput."""
        # In Salt a state's name is its subject, so `kvm01: maas.deployed` must not deploy the whole pillar.
        if "machines" in self.options and "machines" not in kwargs and (named := _machines_named(context, name)):
            kwargs["machines"] = named
        context, given = parse_arguments(context, kwargs, self.options, self.own_arguments)
        if "confirm" in self.options:
            _take_confirmation(self.name, given)
        return context, given | self.own_values(kwargs)

    def own_values(self, chunk: Mapping[str, Any]) -> Data:
        """Its own arguments in a call or a low chunk, or BadInput if a required one is missing."""
        given = filled({key: chunk.get(key) for key in self.own_arguments})
        if missing := [key for key in self.required if key not in given]:
            where = f" in the state {chunk['__id__']}" if "__id__" in chunk else ""
            raise BadInput(f"{self.name}{where} needs a value for: {', '.join(missing)}.")
        return given

    def __call__(self, context: Context, /, name: str, **kwargs: Any) -> Return:
        try:
            parsed, given = self.parse(context, name, **kwargs)
            return self.run(parsed, name, given)
        except MaasflowError as error:
            return state_return(name, context.caught(error))


def _take_confirmation(name: str, given: Data, needed: bool = True) -> None:
    if not given.pop("confirm", False) and needed and not names_machines(given):
        raise BadInput(
            f"{name} wipes machines, so name them with {', '.join(SELECTORS[:-1])} or {SELECTORS[-1]}. "
            "For every machine in the pillar, give confirm=True."
        )


def parse_arguments(
    context: Context,
    kwargs: Mapping[str, Any],
    options: Options,
    others: Collection[str] = (),
    selects_in_maas: bool = False,
) -> tuple[Context, Data]:
    """The context with the call's settings and a valid pillar, and the values of `options`. `others` are skipped."""
    declared = {**options, **_COMMON}
    given = {name: value for name, value in kwargs.items() if not str(name).startswith("__")}  # those are Salt's
    refuse_unknown(given, dict.fromkeys((*others, *declared)), "an argument of this function")
    given = keep_empty_selectors(given)
    # A template that leaves a hook empty must not skip the drain: the empty text is refused.
    given |= {name: "" for name in HOOK_KEYWORDS if name in options and given.get(name, "") is None}
    given = {name: typed(name, value, declared) for name, value in given.items() if name not in others}
    given = {name: value for name, value in given.items() if value is not None}
    pillar = valid_pillar(context)
    # The API checks these too, but a test run passes on only some, and `apply` checks all before its first state.
    if not selects_in_maas:
        select(pillar.fleet, given, any_hostname="req_status" in options)
    only_sections(pillar.fleet.region, given.get("sections", ()))
    for name, value in given.items():
        declared[name].parsed(name, value)
    if "canary" in given:
        rollout_of({"canary": declared["canary"].parsed("canary", given["canary"])}, pillar.fleet)
    settings = {name: value for name, value in given.items() if name in SETTINGS}
    inherited = {name: context.connection[name] for name in unset_settings(settings, context.connection)}
    test = context.test or given.get("test", False)
    context = replace(context, pillar=pillar, connection=inherited | settings, test=test)
    return context, {name: value for name, value in given.items() if name in options}


def keep_empty_selectors(given: Mapping[str, Any]) -> Data:
    """None as an empty list where it selects: a template that leaves it empty must not deploy the whole pillar."""
    return {name: [] if value is None and name in SELECTORS else value for name, value in given.items()}


def valid_pillar(context: Context) -> Checked:
    """The validated pillar, or BadPillar with every error."""
    checked = api.check(context.pillar)
    if checked.errors:
        raise BadPillar(checked.errors)
    return checked


def unset_settings(nearer: Collection[str], names: Collection[str]) -> list[str]:
    """Those of `names` that `nearer` does not set. Any of the three forms of the key counts for all three."""
    settled = {*nearer, *(() if set(nearer).isdisjoint(_KEY_SOURCES) else _KEY_SOURCES)}
    return [name for name in names if name not in settled]


def names_in(args: Sequence[Any]) -> list[str] | None:
    """The names in a function's positional arguments, each a name, a list, or names joined by commas."""
    given = [arg for arg in args if arg is not None]
    texts = [str(text) for arg in given for text in (arg if isinstance(arg, list | tuple) else [arg])]
    names = [name for text in texts for name in text.replace(",", " ").split()]
    if given and not names:
        raise BadInput("The list of names has no name in it. Leave it out to mean all.")
    return names or None


def typed(name: str, value: Any, options: Options = _COMMON) -> Any:
    """YAML decides a value's type, and a quoted "false" must not turn off the check of MAAS's certificate."""
    if value is None:
        return None
    if isinstance(options[name].default, bool):
        try:
            return parse_bool(value)
        except ValueError:
            raise BadArgument(f"{name}: write true or false.", name) from None
    if name == "sections":
        return names_in([value])
    if name == "url" and isinstance(value, Sequence) and not isinstance(value, str):
        if not value or not all(isinstance(address, str) for address in value):
            raise BadArgument("url: write one address, or a list of them.", name)
        return list(value)
    if name in _TEXTS:
        if not isinstance(value, str | int):
            raise BadArgument(f"{name}: write one piece of text, in quotes.", name)
        return str(value)
    return value


def refuse_unknown(names: Collection[Any], known: Collection[str], what: str) -> None:
    """Raise BadArgument for names that are not among `known`, with the nearest that is."""
    hint = f" Choose from: {', '.join(known)}."
    if unknown := [str(name) for name in names if name not in known]:
        lines = (f'"{name}" is not {what}.{did_you_mean(name, known) or hint}' for name in unknown)
        raise BadArgument("\n".join(lines), unknown[0])


def filled(data: Mapping[str, Any]) -> Data:
    """Without the empty values, which the formula's templates write for whatever the pillar leaves out."""
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}


def _machines_named(context: Context, name: object) -> str | None:
    specs, text = valid_pillar(context).fleet.machines.values(), str(name)
    known = {word.casefold(): spec.name for spec in specs for word in (spec.hostname, spec.name)}
    if text.casefold() in known or re.fullmatch(r"\S*[*?\[,]\S*", text):
        return known.get(text.casefold(), text)
    if re.fullmatch(r"[\w-]+(\.[\w-]+)+", text) and (host := text.partition(".")[0].casefold()) in known:
        return known[host]
    if re.search(r"\d", text) and (hint := did_you_mean(text, known)):
        raise BadInput(
            f"The state's name \"{text}\" is like a machine's, but the pillar has no such machine.{hint}"
            ' If it is only a label, give machines; "*" is all of them.'
        )
    return None
