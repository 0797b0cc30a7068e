"""The `salt[...]` functions that a template may call. Each only reads the minion, its arguments or the environment."""

import copy
import os
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from maasflow.pillar.jinja.sandbox import TemplateRefused, check_text_size
from maasflow.pillar.minion import LET_SALT, Minion, lookup

_ABSENT = object()


class Salt:
    """The `salt` variable. It supports both `salt["grains.get"]` and `salt.grains.get`."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]], module: str = "") -> None:
        self._functions, self._module = functions, module

    def __contains__(self, name: object) -> bool:
        return name in self._functions

    def __getitem__(self, name: str) -> Any:
        name = f"{self._module}{name}"
        if "." not in name:
            return Salt(self._functions, f"{name}.")
        if name not in self._functions:
            raise TemplateRefused(f'The Salt function "{name}" is not supported. {LET_SALT}')
        return self._functions[name]


def salt_for(minion: Minion, grains: Mapping[str, Any]) -> Salt:
    """The `salt` of this minion's templates."""

    def pillar_get(key: str, default: Any = "", merge: bool = False, delimiter: str = ":") -> Any:
        found = lookup(minion.pillar(), key, default, delimiter)
        if merge and isinstance(default, list) and isinstance(found, list):
            return default + [item for item in found if item not in default]
        return _merged(default, found) if merge and isinstance(default, dict) and isinstance(found, dict) else found

    def grains_get(key: str, default: Any = "", delimiter: str = ":") -> Any:
        return lookup(grains, key, default, delimiter)

    def config_get(key: str, default: Any = "", delimiter: str = ":") -> Any:
        found = lookup(minion.grains, key, _ABSENT, delimiter)
        return pillar_get(key, default, delimiter=delimiter) if found is _ABSENT else found

    def grains_filter_by(
        lookup_dict: Any, grain: str = "os_family", merge: Any = None, default: str = "default", base: Any = None
    ) -> Any:
        return _choose(lookup_dict, grains_get(grain, []), merge, default, base)

    def pillar_filter_by(
        lookup_dict: Any, pillar: str, merge: Any = None, default: str = "default", base: Any = None
    ) -> Any:
        return _choose(lookup_dict, pillar_get(pillar, []), merge, default, base)

    return Salt(
        {
            "pillar.get": pillar_get,
            "pillar.filter_by": pillar_filter_by,
            "grains.get": grains_get,
            "grains.item": lambda *keys, default="": {key: grains_get(key, default) for key in keys},
            "grains.filter_by": grains_filter_by,
            "config.get": config_get,
            "environ.get": lambda key, default="": os.environ.get(key, default),
            "slsutil.merge": _merged,
            "slsutil.update": _update,
            "defaults.merge": _defaults_merge,
            **{f"log.{level}": lambda message: True for level in ("debug", "info", "warning", "error")},
        }
    )


def _choose(choices: Mapping[Any, Any], wanted: Any, extra: Any, default: str, base: Any) -> Any:
    fitting = (
        choices[key]
        for value in (wanted if isinstance(wanted, list) else [wanted])
        for key in choices
        if str(value) == str(key) or fnmatchcase(str(value), str(key))
    )
    chosen = next((choice for choice in fitting if choice is not None), choices.get(default))
    if base and base in choices and (chosen is None or isinstance(choices[base], Mapping)):
        chosen = choices[base] if chosen is None else _merged(choices[base], chosen)
    if extra:
        chosen = extra if chosen is None else _update(chosen, copy.deepcopy(extra))
    return chosen


def _defaults_merge(dest: Any, src: Any, merge_lists: bool = False, in_place: bool = True) -> Any:
    return (_update if in_place else _merged)({} if dest is None else dest, src or {}, merge_lists=merge_lists)


def _merged(earlier: Any, later: Any, strategy: str = "smart", *, merge_lists: bool = False) -> Any:
    if strategy not in ("smart", "recurse"):
        raise TemplateRefused(f'Only the merge strategies "smart" and "recurse" are supported. {LET_SALT}')
    return _update(copy.deepcopy(earlier), later, merge_lists=merge_lists)


def _update(earlier: Any, later: Any, *, merge_lists: bool = False) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, Mapping)):
        raise TemplateRefused("Only two mappings can be merged, and one of these is something else.")
    check_text_size(later)
    for key, value in later.items():
        before = earlier.get(key)
        if isinstance(before, dict) and isinstance(value, Mapping):
            _update(before, value, merge_lists=merge_lists)
        elif merge_lists and isinstance(before, list) and isinstance(value, list):
            earlier[key] = before + [item for item in value if item not in before]
        else:
            earlier[key] = value
    return earlier
