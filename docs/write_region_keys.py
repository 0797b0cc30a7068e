"""Rewrites the last part of pillar.rst from the sections' models: `python docs/write_region_keys.py`."""

import textwrap
from pathlib import Path
from typing import get_args, get_origin

from maasflow.pillar.sections.region import RegionSection
from maasflow.pillar.sections.section import Section

PAGE = Path(__file__).with_name("pillar.rst")
MARK = ".. write_region_keys.py writes everything below this line.\n"
BY_HAND = {"timeout", "rollout", "recovery", "machines", "roles"}


def sections(kind, path):
    """Yield (path, section) for each section that this type contains."""
    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Section):
        yield path, kind
        for key, field in kind.model_fields.items():
            yield from sections(field.annotation, f"{path}:{key}")
    for inner in get_args(kind):
        yield from sections(inner, f"{path}:*" if get_origin(kind) is dict else path)


def table(fields):
    width = max(map(len, fields)) + 4
    rule = f"{'=' * width} {'=' * (119 - width)}"
    rows = (
        textwrap.fill(
            field.description, 120, initial_indent=f"``{key}``".ljust(width + 1), subsequent_indent=" " * (width + 1)
        )
        for key, field in fields.items()
    )
    return "\n".join([rule, f"{'Key':{width}} Meaning", rule, *rows, rule])


def region_keys():
    fields = {key: field for key, field in RegionSection.model_fields.items() if key not in BY_HAND}
    places = {}
    for key, field in fields.items():
        for path, section in sections(field.annotation, key):
            places.setdefault(section, []).append(f"``{path}``")
    parts = [table(fields), textwrap.fill(f"For the host, and not acted on: {listed(RegionSection.accepted)}.", 120)]
    for section, (title, *others) in places.items():
        words = section.__doc__ + (f" The same under {', '.join(others)}." if others else "")
        words += f" Also known: {listed(section.accepted)}." if section.accepted else ""
        parts += [f"{title}\n{'~' * len(title)}", textwrap.fill(words, 120), table(section.model_fields)]
    return "\n" + "\n\n".join(parts) + "\n"


def listed(keys):
    return ", ".join(f"``{key}``" for key in sorted(keys))


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + region_keys())
