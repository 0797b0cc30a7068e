"use strict";
// Filters and pages the rows that the page already holds. It never builds markup, so no log can become any.
document.documentElement.classList.add("scripted");

addEventListener("DOMContentLoaded", () => {
  const [list, name, outcome, cause, count, more, heading] =
    ["machines", "name", "outcome", "cause", "count", "more", "heading"].map((id) => document.getElementById(id));
  if (!list) return;
  const step = Number(list.dataset.step);
  const tiles = document.querySelectorAll("button[data-outcome]");
  const rows = Array.from(list.children, (element) => ({
    element,
    name: element.dataset.name.toLowerCase(),
    outcomes: [element.dataset.outcome, "missed" in element.dataset && "missed"],
    causes: element.dataset.causes.split(" "),
  }));
  let limit = step;

  function show() {
    const typed = name.value.trim().toLowerCase();
    const [wantedOutcome, wantedCause] = [outcome.value, cause.value];
    let found = 0;
    for (const row of rows) {
      const matches = row.name.includes(typed)
        && (!wantedOutcome || row.outcomes.includes(wantedOutcome))
        && (!wantedCause || row.causes.includes(wantedCause));
      row.element.classList.toggle("later", !(matches && ++found <= limit));
    }
    count.textContent = found ? `Showing ${Math.min(found, limit)} of ${found}` : "No machine matches.";
    more.hidden = found <= limit;
    for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.outcome === wantedOutcome);
  }

  function filter() {
    limit = step;
    show();
  }

  function choose(wantedOutcome, wantedCause) {
    [name.value, outcome.value, cause.value] = ["", wantedOutcome, wantedCause];
    filter();
    heading.scrollIntoView();
  }

  name.addEventListener("input", filter);
  for (const menu of [outcome, cause]) menu.addEventListener("change", filter);
  more.addEventListener("click", () => {
    limit *= 2;
    show();
  });
  for (const tile of tiles) {
    tile.addEventListener("click", () => choose(outcome.value === tile.dataset.outcome ? "" : tile.dataset.outcome, ""));
  }
  for (const button of document.querySelectorAll("button[data-cause]")) {
    button.addEventListener("click", () => choose("missed", button.dataset.cause));
  }
  show();
});
