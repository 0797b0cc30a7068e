"""Draws statuses.svg from the tables of statuses and recipes: `python docs/draw_statuses.py`."""

from html import escape
from itertools import pairwise
from pathlib import Path

from maasflow.model.recipe import BUILT_IN
from maasflow.model.status import FAILED, IN_PROGRESS, MAY_STALL, Status

PICTURE = Path(__file__).with_name("statuses.svg")

# The order of the statuses is MAAS's, and no table of ours needs it.
PATH = (
    Status.NEW,
    Status.COMMISSIONING,
    Status.TESTING,
    Status.READY,
    Status.ALLOCATED,
    Status.DEPLOYING,
    Status.DEPLOYED,
)
FAILS_AS = {
    Status.COMMISSIONING: Status.FAILED_COMMISSIONING,
    Status.TESTING: Status.FAILED_TESTING,
    Status.DEPLOYING: Status.FAILED_DEPLOYMENT,
}

#: Each kind of status: its members, its words in the legend, and the look of its box. The last takes the rest.
KINDS = (
    (IN_PROGRESS, "moves by itself", 'rx="13" fill="#dbeafe" stroke="#1d4ed8"'),
    (MAY_STALL, "stuck after grace", 'fill="#fef3c7" stroke="#92400e" stroke-dasharray="4 3"'),
    (FAILED, "failed", 'fill="#fee2e2" stroke="#b91c1c" stroke-width="2.5"'),
    ({*Status, None}, "at rest", 'fill="#f3f4f6" stroke="#4b5563"'),
)

WIDTH, MARGIN = 1090, 20
BOX, HEIGHT, PITCH = 136, 26, 31
PATH_GAP, STEP_GAP, NAME_WIDTH = 16, 110, 176


def words(x, y, text, style='text-anchor="middle"'):
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(text)}</text>'


def heading(y, text):
    return words(MARGIN, y, text, 'font-size="15" font-weight="bold"')


def box(x, middle, text, look):
    frame = f'<rect x="{x:g}" y="{middle - HEIGHT / 2:g}" width="{BOX}" height="{HEIGHT}" {look}/>'
    return frame + words(x + BOX / 2, middle + 4, text)


def stack(x, middle, statuses):
    """The statuses' boxes, one above the other."""
    listed = [status for status in (*Status, None) if status in statuses]
    for row, status in enumerate(listed):
        look = next(look for members, _, look in KINDS if status in members)
        yield box(x, middle + (row - (len(listed) - 1) / 2) * PITCH, status.value if status else "Not in MAAS", look)


def arrow(x, y, to_x, to_y):
    return f'<path d="M{x:g} {y:g}L{to_x:g} {to_y:g}" stroke="#374151" marker-end="url(#head)"/>'


def healthy_path(y):
    places = {status: MARGIN + column * (BOX + PATH_GAP) for column, status in enumerate(PATH)}
    for status, x in places.items():
        yield from stack(x, y, {status})
        if status in FAILS_AS:
            yield arrow(x + BOX / 2, y + HEIGHT / 2, x + BOX / 2, y + 36)
            yield from stack(x, y + 50, {FAILS_AS[status]})
    for left, right in pairwise(places.values()):
        yield arrow(left + BOX, y, right - 1, y)


def recipe_row(recipe, middle):
    notes = [f"after {recipe.after}"] if recipe.after else []
    notes += [f"stuck {recipe.stuck_for / 60:g} min"] if recipe.on & IN_PROGRESS else []
    notes += [] if recipe.enabled else ["off by default"]
    yield words(MARGIN, middle + (-3 if notes else 4), recipe.name, 'font-weight="bold"')
    if notes:
        yield words(MARGIN, middle + 13, "; ".join(notes), 'font-size="11"')
    x = MARGIN + NAME_WIDTH
    yield from stack(x, middle, recipe.on)
    for step in recipe.steps:
        yield arrow(x + BOX + 4, middle, x + BOX + STEP_GAP - 4, middle)
        yield words(x + BOX + STEP_GAP / 2, middle - 7, step.value)
        x += BOX + STEP_GAP
        yield from stack(x, middle, step.action.ends_in)


def picture():
    parts = [
        heading(30, "The healthy path"),
        *healthy_path(60),
        heading(165, "The built-in recipes, in the order they are considered"),
    ]
    top = 180
    for recipe in BUILT_IN:
        height = PITCH * max(len(recipe.on), *(len(step.action.ends_in) for step in recipe.steps)) + 14
        parts += [f'<path d="M{MARGIN} {top}H{WIDTH - MARGIN}" stroke="#d1d5db"/>']
        parts += recipe_row(recipe, top + height / 2)
        top += height
    parts += [heading(top + 35, "Legend")]
    parts += [box(MARGIN + NAME_WIDTH + n * (BOX + PATH_GAP), top + 30, *kind[1:]) for n, kind in enumerate(KINDS)]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top + 60}" font-size="12"'
            ' font-family="Helvetica, Arial, sans-serif" fill="#111827">',
            "<title>MAAS's statuses from New to Deployed, and the steps of each recipe</title>",
            '<marker id="head" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">'
            '<path d="M0 0L8 4L0 8z" fill="#374151"/></marker>',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    PICTURE.write_text(picture(), encoding="utf-8")
