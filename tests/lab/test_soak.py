import pytest

from benchmarks.soak import soak
from benchmarks.web import triad_env

pytestmark = pytest.mark.lab


def test_no_acknowledged_vote_is_lost_or_counted_twice_while_the_server_is_killed(
    tmp_path, postgres, redis, tiny_model
):
    environment = triad_env(tmp_path, postgres.new_database()) | {"CELERY_BROKER_URL": redis.url}
    figures = soak(environment, seconds=15, job={"model": tiny_model(), "layers": [1], "other_layers": [], "probes": 4})
    assert figures["acknowledged"] > 50 and figures["exports"] and figures["kills"] == 2
    assert (figures["lost"], figures["counted_twice"], figures["server_errors"], figures["job"]) == (0, 0, 0, "done")
    assert figures["votes_in_backup"] and figures["backup_consistent"]
