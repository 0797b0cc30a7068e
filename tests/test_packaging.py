"""What users install works away from the checkout. Offline: the dependencies are the test environment's own."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.conftest import ROOT

OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--disable-pip-version-check")


def run(*command, cwd):
    # Variables that would lead Python or git back to the checkout, or git to the user's hooks and signing key.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    env["GIT_CONFIG_GLOBAL"] = os.devnull
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """A wheel made from the source archive, so that a file missing from either is noticed."""
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", folder, cwd=ROOT)
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, *folder.glob("*.tar.gz"), cwd=folder)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """A new repository with the checkout's files as they are now, committed or not."""
    repository = folder / "maasflow.git"
    run("git", "init", "--bare", repository, cwd=folder)
    git = ("git", "--git-dir", repository, "--work-tree", ROOT, "-c", "user.name=T", "-c", "user.email=t@example.com")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--message", "Everything", cwd=ROOT)
    return f"git+{repository.as_uri()}"


def empty_environment(folder):
    """A virtual environment that sees this one's packages, but not its editable link to the checkout."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("".join(f"{sysconfig.get_path(kind)}\n" for kind in ("purelib", "platlib")))
    return folder / "bin", packages


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_deploys_the_example_rack_outside_the_checkout(source, tmp_path):
    commands, packages = empty_environment(tmp_path / "venv")
    python = commands / "python"
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", source(tmp_path), cwd=tmp_path)
    site = tmp_path / "site"
    site.mkdir()

    run(commands / "maasflow", "init", cwd=site)
    report = json.loads(run(commands / "maasflow", "deploy", "--simulate", "--json", cwd=site))

    assert {machine["status"] for machine in report["machines"].values()} == {"Deployed"}
    assert any(machine["recoveries"] for machine in report["machines"].values())
    assert files_in(site / "pillar") == files_in(ROOT / "pillar")
    states = Path(run(commands / "maasflow", "states-dir", cwd=site).strip())
    assert states.is_relative_to(packages)
    assert files_in(states) == files_in(ROOT / "states") != {}
    imported = run(python, "-c", "import maasflow.saltext.modules.maas as it; print(it.__file__)", cwd=site)
    assert Path(imported.strip()).is_relative_to(packages)
