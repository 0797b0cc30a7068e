"""What is public stays: released.json has the released names, parameters and fields. Additions are allowed."""

import dataclasses
import enum
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

import maasflow
from tests.conftest import ROOT

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def parameters(function):
    """The positional parameters in order, and the plain default of each parameter that has one."""
    found = inspect.signature(function).parameters.values()
    named = [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    optional = {each.name: each.default for each in named if each.default is not each.empty}
    return {
        "positional": [each.name for each in named if each.kind is not each.KEYWORD_ONLY],
        "required": [each.name for each in named if each.name not in optional],
        "defaults": {name: v if isinstance(v, str | int | float) else None for name, v in optional.items()},
    }


def fields(kind):
    """A dataclass's or a model's fields, or an enum's members, in order."""
    if issubclass(kind, enum.Enum):
        return [f"{member.name}={member.value}" for member in kind]
    if dataclasses.is_dataclass(kind):
        return [each.name for each in dataclasses.fields(kind) if not each.name.startswith("_")]
    return list(getattr(kind, "model_fields", getattr(kind, "_fields", ())))


@pytest.mark.parametrize(("module", "names"), RELEASED["exports"].items(), ids=RELEASED["exports"])
def test_a_package_exports_all_that_it_did(module, names):
    package = pkgutil.resolve_name(module)

    assert set(names) <= set(package.__all__) <= set(dir(package))


@pytest.mark.parametrize("path", RELEASED["functions"])
def test_a_function_takes_every_call_that_it_did(path):
    then, now = RELEASED["functions"][path], parameters(pkgutil.resolve_name(path))

    assert now["positional"][: len(then["positional"])] == then["positional"]
    assert set(now["required"]) <= set(then["required"]) <= {*now["required"], *now["defaults"]}
    assert set(then["defaults"]) <= set(now["defaults"])
    changed = [name for name, value in then["defaults"].items() if value not in (None, now["defaults"][name])]
    assert changed == []


@pytest.mark.parametrize("path", RELEASED["types"])
def test_a_type_keeps_its_import_path_its_bases_and_its_fields(path):
    then, kind = RELEASED["types"][path], pkgutil.resolve_name(path)

    assert set(then["bases"]) <= {base.__name__ for base in kind.__mro__}
    assert set(then["fields"]) <= set(fields(kind))
    if dataclasses.is_dataclass(kind):  # it may be built by position
        assert fields(kind)[: len(then["fields"])] == then["fields"]


def test_the_manual_names_everything_that_is_exported():
    page = (ROOT / "docs/python.rst").read_text()

    assert [name for name in (*maasflow.__all__, *maasflow.api.__all__) if f"``{name}``" not in page] == []
