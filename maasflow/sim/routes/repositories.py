"""Package repositories."""

import re
from dataclasses import replace

from maasflow.sim.http import API, Record
from maasflow.sim.region import MAIN_ARCHES, PORTS_ARCHES, Repository
from maasflow.sim.routes.forms import Form, in_path
from maasflow.sim.routing import ROUTER, Call

_DEFAULT_REPOSITORIES = (1, 2)
_LISTS = ("arches", "distributions", "components", "disabled_pockets", "disabled_components")
_MAY_DISABLE = {"pocket": ["updates", "security", "backports"], "component": ["restricted", "universe", "multiverse"]}


def _record(repository: Repository) -> Record:
    return {**vars(repository), "resource_uri": f"{API}package-repositories/{repository.id}/"}


def _check_lists(form: Form, new: Repository) -> None:
    known = sorted((*MAIN_ARCHES, *PORTS_ARCHES))
    for word in new.arches:
        if word not in known:
            form.add_error("arches", f"'{word}' is not a valid architecture. Known architectures: {', '.join(known)}")
    for kind, allowed in _MAY_DISABLE.items():
        for word in getattr(new, f"disabled_{kind}s"):
            if word not in allowed:
                problem = f"'{word}' is not a valid Ubuntu archive {kind}. You can only disable {allowed}."
                form.add_error(f"disabled_{kind}s", problem)
    if new.id in _DEFAULT_REPOSITORIES and new.components:
        form.add_error(
            "components", "This is a default Ubuntu repository. Please update 'disabled_components' instead."
        )
    if new.id not in _DEFAULT_REPOSITORIES and new.disabled_components:
        form.add_error("disabled_components", "This is a custom repository. Please update 'components' instead.")


def _read(call: Call, old: Repository) -> Repository:
    form, names = Form(call), (other.name for other in call.site.region.repositories)
    new = replace(old, name=form.unique("name", old.name, names, "Package repository"))
    new.url, new.key = form.text("url", old.url, required=True), call.text("key", old.key).strip()
    new.enabled, new.disable_sources = (call.flag(name, getattr(old, name)) for name in ("enabled", "disable_sources"))
    for name in _LISTS:
        setattr(new, name, form.words(name, getattr(old, name)))
    for name in ("distributions", "components"):
        if "" in call.fields.getlist(name):
            form.add_error(name, "Item 1 in the array did not validate: This field cannot be blank.")
    new.arches = new.arches or list(PORTS_ARCHES if new.name == "ports_archive" else MAIN_ARCHES)
    if new.url and not re.fullmatch(r"(ht|f)tps?://\S+|ppa:[\w.+-]+/[\w.+-]+", new.url):
        form.add_error("url", "Enter a valid repository URL or PPA location.")
    if new.id in _DEFAULT_REPOSITORIES and not new.enabled:
        form.add_error("__all__", "Default repositories may not be disabled.")
    _check_lists(form, new)
    form.check()
    return new


@ROUTER.add("GET", "package-repositories/")
def list_repositories(call: Call) -> list[Record]:
    """Every repository, Ubuntu's own two first."""
    return [_record(repository) for repository in call.site.region.repositories]


@ROUTER.add("POST", "package-repositories/", who="admin", cost=0.05)
def create_repository(call: Call) -> Record:
    """Add a repository."""
    repositories = call.site.region.repositories
    repositories.append(replace(_read(call, Repository(0)), id=len(repositories) + 1))
    return _record(repositories[-1])


@ROUTER.add("PUT", "package-repositories/<id>/", who="admin", cost=0.05)
def update_repository(call: Call) -> Record:
    """Change the fields that are given."""
    repository = in_path(call, call.site.region.repositories, "PackageRepository")
    vars(repository).update(vars(_read(call, repository)))
    return _record(repository)
