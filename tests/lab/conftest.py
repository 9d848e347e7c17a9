import pytest

from tests.lab.servers import Minio, Postgres, RabbitMq, Redis


def _server(kind):
    @pytest.fixture(scope="package")
    def server():
        with kind() as started:
            yield started

    return server


postgres, redis, rabbitmq, minio = map(_server, (Postgres, Redis, RabbitMq, Minio))
