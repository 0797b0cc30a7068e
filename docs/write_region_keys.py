"""Rewrites the last part of pillar.rst from the sections' models: `python docs/write_region_keys.py`."""

import textwrap
from pathlib import Path
from typing import get_args, get_origin

from maasflow.pillar.sections.config import ConfigSection
from maasflow.pillar.sections.region import RegionSection
from maasflow.pillar.sections.section import Section

PAGE = Path(__file__).with_name("pillar.rst")
MARK = ".. write_region_keys.py writes everything below this line.\n"
BY_HAND = {"timeout", "rollout", "recovery", "machines", "roles"}
HOST_KEYS = {*RegionSection.accepted, "maas:cluster", "maas:mirror"}


def sections(kind, path):
    """Yield (path, section) for each section that this type contains."""
    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Section):
        yield path, kind
        for key, field in kind.model_fields.items():
            yield from sections(field.annotation, f"{path}:{key}")
    for inner in get_args(kind):
        yield from sections(inner, f"{path}:*" if get_origin(kind) is dict else path)


def table(rows):
    width = max(len(key) for key, _ in rows)
    rule = f"{'=' * width} {'=' * (119 - width)}"
    lines = (
        textwrap.fill(meaning, 120, initial_indent=key.ljust(width + 1), subsequent_indent=" " * (width + 1))
        for key, meaning in rows
    )
    return "\n".join([rule, f"{'Section, and its keys':{width}} Meaning", rule, *lines, rule])


def region_keys():
    places, plain = {}, []
    for key, field in RegionSection.model_fields.items():
        if key not in BY_HAND:
            found = list(sections(field.annotation, key))
            for path, section in found:
                places.setdefault(section, []).append(f"``{path}``")
            if not found:
                plain.append((f"``{key}``", field.description))
    rows, notes = [], []
    for section, (title, *others) in places.items():
        words = section.__doc__ + (f" The same under {', '.join(others)}." if others else "")
        if section is ConfigSection:  # too many names for a cell
            notes.append(f"{title} also knows {listed(section.accepted)}.")
        elif section.accepted:
            words += f" Also known: {listed(section.accepted)}."
        rows += [(title, words), *((f"- ``{key}``", field.description) for key, field in section.model_fields.items())]
    notes.append(f"The formula's keys for the MAAS host get one warning, and are not acted on: {listed(HOST_KEYS)}.")
    return "\n" + "\n\n".join([table(rows + plain), *(textwrap.fill(note, 120) for note in notes)]) + "\n"


def listed(keys):
    return ", ".join(f"``{key}``" for key in sorted(keys))


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + region_keys())
