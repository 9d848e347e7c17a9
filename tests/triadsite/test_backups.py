import io
import json
import stat
import zipfile

import numpy as np
import pytest

from studies.imports.traits import STARTER
from tests.processes import Home


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    home = Home(folder := tmp_path_factory.mktemp("source"))
    np.save(folder / "vectors.npy", np.random.default_rng(0).normal(size=(30, 4)))
    for kind in ("situations", "pairs"):
        home.json("load", kind, STARTER / f"{kind}.csv", "--study", "lab")
    home.json("run", "load_vectors", "--study", "lab", "--set", f"vectors={folder / 'vectors.npy'}")
    assert home.json("backup", folder / "backup.zip")["files"] == 1
    return home


def rewritten(backup, change):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return buffer.getvalue()


def test_a_damaged_backup_restores_nothing_and_a_whole_one_everything(source, tmp_path):
    backup, copy, pairs = source.folder / "backup.zip", Home(tmp_path), "tables/studies_contrastpair.jsonl"
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    def later(members):
        manifest = json.loads(members["backup.json"])
        return members | {"backup.json": json.dumps(manifest | {"migrations": [["studies", "0099_later"]]})}

    for content, message in (
        (backup.read_bytes()[:-200], "not a whole Triad backup"),
        (
            rewritten(backup, lambda members: members | {pairs: members[pairs].rsplit(b"\n", 2)[0]}),
            "rows of studies_contrastpair",
        ),
        (rewritten(backup, later), "later version"),
        (
            rewritten(
                backup, lambda members: {name.replace("files/", "files/../"): each for name, each in members.items()}
            ),
            "not a whole",
        ),
    ):
        (tmp_path / "bad.zip").write_bytes(content)
        ended = copy.run("restore", tmp_path / "bad.zip")
        assert ended.returncode == 1 and message in ended.stderr and "Traceback" not in ended.stderr
        assert not list(tmp_path.rglob("*.npy"))
    assert copy.run("restore", backup).returncode == 0
    for name in ("pairs", "persona_sample"):
        assert (
            copy.run("export", name, "--study", "lab").stdout
            == source.run("export", name, "--study", "lab").stdout
            != ""
        )
    assert "never overwrites" in copy.run("restore", backup).stderr
