import io
import json

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from tests.shapes import embedded, plane


def geometry(*arguments):
    call_command("geometry", *map(str, arguments), stdout=(out := io.StringIO()))
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()


@pytest.mark.parametrize(("pooling", "euclidean", "mahalanobis"), [("last", 0.561, 0.572), ("mean", 0.693, 0.603)])
def test_the_published_vectors_give_the_known_rates(outside_data, pooling, euclidean, mahalanobis):
    folder = outside_data / "persona-vectors"
    found = geometry(
        folder / f"vectors_{pooling}.npy", "--triplets", folder / "triplets.npy", "--curvature-at", 5, "--json"
    )
    assert (found["tcr"]["euclidean"], found["tcr"]["mahalanobis"]) == pytest.approx((euclidean, mahalanobis), abs=6e-4)
    assert found["tcr"].keys() == {"euclidean", "mahalanobis", "isomap", "geodesic"}


def test_it_describes_any_vectors_in_words(tmp_path):
    np.save(tmp_path / "v.npy", np.asfortranarray(embedded(plane(300))).astype(">f4"))
    text = geometry(tmp_path / "v.npy", "--curvature-at", 20)
    assert "2 by Marchenko-Pastur" in text and "all those of 20 personas" in text


GOOD = plane(30)


@pytest.mark.parametrize(
    ("vectors", "triplets", "message"),
    [
        (GOOD[:, 0], None, "need personas x width"),
        (GOOD[:, None], None, "go together"),
        (GOOD.astype(str), None, "must be real numbers"),
        (GOOD.astype(object), None, "not a whole .npy file of numbers"),
        (np.r_[GOOD, [[np.inf, 0]]], None, "in row 30"),
        (GOOD[:3], None, "at least 12"),
        (np.zeros((50_001, 1)), None, "the limit is 50,000"),
        (GOOD, [[0, 1]], "needs 3 columns"),
        (GOOD, [[0, 1, -1]], "count from 0 to 29"),
        (GOOD, [[0, 1, 2.5]], "count from 0 to 29"),
        (GOOD, [[0, 1, 0]], "needs three personas"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(tmp_path, vectors, triplets, message):
    np.save(tmp_path / "v.npy", vectors)
    np.save(tmp_path / "t.npy", triplets or [[0, 1, 2]])
    with pytest.raises(CommandError, match=message):
        geometry(tmp_path / "v.npy", "--triplets", tmp_path / "t.npy")


@pytest.mark.parametrize("keep", [0, 5, 40, 200])
def test_a_file_that_is_cut_short_is_refused(tmp_path, keep):
    np.save(path := tmp_path / "v.npy", GOOD)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(CommandError, match="not a whole"):
        geometry(path)
