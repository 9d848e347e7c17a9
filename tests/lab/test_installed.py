"""Triad as pip installs it, away from the checkout."""

import re
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path
from urllib.request import urlopen

import pytest
from packaging.requirements import Requirement

from benchmarks.web import ROOT
from tests.processes import Home, eventually

pytestmark = pytest.mark.lab


def closure(requirements):
    """The installed distributions that these need."""
    found, todo = {}, [(Requirement(each), "") for each in requirements]
    while todo:
        wanted, extra = todo.pop()
        if (not wanted.marker or wanted.marker.evaluate({"extra": extra})) and str(wanted) not in found:
            found[str(wanted)] = package = distribution(wanted.name)
            todo += [(Requirement(each), one) for each in package.requires or [] for one in ["", *wanted.extras]]
    return found.values()


def test_the_wheel_serves_pages_and_runs_geometry_without_torch(tmp_path):
    """Its dependencies are linked from this environment, so only what it declares is there, and none is downloaded."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", packages, ROOT], check=True
    )
    [metadata] = packages.glob("triad-*.dist-info/METADATA")
    for package in closure(re.findall(r"^Requires-Dist: (.*)", metadata.read_text(), re.M)):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(package.locate_file(name))
    assert not (packages / "torch").exists()

    home = Home(tmp_path, python=python, PYTHONPATH="")
    assert home.json("load", "personas", packages / "studies/starter/personas.csv", "--study", "lab")["added"] == 200
    assert "[worker]" in home.run("demo").stderr and "[worker]" in home.run("worker", "--queues", "gpu").stderr
    save = "import numpy; numpy.save('vectors.npy', numpy.random.default_rng(0).normal(size=(50, 3)))"
    subprocess.run([python, "-c", save], cwd=tmp_path, check=True)
    with home.started("serve", "--port", "0") as (_, printed):
        url = eventually(lambda: re.search(r"Triad is at (\S+)/", printed()))[1]
        for path in ("/login/", "/static/triad/map.js", "/api/v1/docs/", "/api/v1/schema/"):
            assert urlopen(url + path).status == 200
        home.json("run", "load_vectors", "--study", "lab", "--set", "vectors=vectors.npy")
        assert home.json("run", "persona_geometry", "--study", "lab")["state"] == "done"
