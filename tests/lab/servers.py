"""PostgreSQL, Redis, RabbitMQ and MinIO, each in a folder and on a port of its own."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import boto3
import kombu
import psycopg
import pytest
from botocore.config import Config

from tests.processes import eventually, free_port

PASSWORD = secrets.token_hex(8)


def program(name, *folders):
    """Debian keeps some servers off the path."""
    found = [*(path for pattern in folders for path in sorted(Path("/").glob(f"{pattern}/{name}"))), shutil.which(name)]
    return next(filter(None, found), None) or pytest.fail(f"{name} is not installed. .ci/run shows how to get it.")


class Server:
    stop_signal, user = signal.SIGKILL, None

    def __init__(self):
        self.folder, self.port, self.environment = Path(tempfile.mkdtemp(prefix="triad-lab-")), free_port(), {}
        if self.user:
            shutil.chown(self.folder, self.user)

    def spawn(self, *command):
        with (self.folder / "log").open("a") as log:
            options = {"stdout": log, "stderr": log, "stdin": subprocess.DEVNULL, "cwd": self.folder, "user": self.user}
            return subprocess.Popen(
                list(map(str, command)), env=os.environ | self.environment, start_new_session=True, **options
            )

    def start(self):
        self.process = self.spawn(*self.command())

        def ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with suppress(Exception):
                self.probe()
                return True

        eventually(ready, 120)

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, self.stop_signal)
        self.process.wait(60)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *problem):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # as in a crash: nothing is flushed, and it recovers from its log
    user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root

    def command(self):
        initdb, data = program("initdb", "usr/lib/postgresql/*/bin"), self.folder / "data"
        if not data.exists():
            (self.folder / "password").write_text(PASSWORD)
            options = [
                "-U",
                "triad",
                "-A",
                "scram-sha-256",
                "--pwfile",
                "password",
                "-E",
                "UTF8",
                "--locale=C.UTF-8",
                "-N",
            ]
            assert self.spawn(initdb, "-D", data, *options).wait() == 0, (self.folder / "log").read_text()
        return [Path(initdb).with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", self.folder]

    def url(self, name="postgres"):
        return f"postgres://triad:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def probe(self):
        psycopg.connect(self.url()).close()

    def new_database(self):
        with psycopg.connect(self.url(), autocommit=True) as server:
            server.execute(f"CREATE DATABASE {(name := f'lab_{uuid.uuid4().hex}')}")
        return self.url(name)


class Broker(Server):
    """It comes back from a stop with no queue and no message."""

    def probe(self):
        with kombu.Connection(self.url) as broker:
            broker.connect()


class Redis(Broker):
    @property
    def url(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def command(self):
        return [
            program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            self.port,
            "--save",
            "",
            "--requirepass",
            PASSWORD,
        ]


class RabbitMq(Broker):
    @property
    def url(self):
        return f"amqp://triad:{PASSWORD}@127.0.0.1:{self.port}/"

    def command(self):
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        # It gives up on a consumer after two seconds, where by default it takes a shard of half an hour.
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\ndefault_user = triad\ndefault_pass = {PASSWORD}\n"
            "distribution.listener.interface = 127.0.0.1\nconsumer_timeout = 2000\n"
        )
        (self.folder / "advanced.config").write_text("[{rabbit, [{channel_tick_interval, 500}]}].")
        (self.folder / "plugins").write_text("[].")
        places = {"CONFIG_FILE": "rabbitmq.conf", "ADVANCED_CONFIG_FILE": "advanced.config", "MNESIA_BASE": "data"}
        places |= {"LOG_BASE": "logs", "ENABLED_PLUGINS_FILE": "plugins"}
        self.environment |= {f"RABBITMQ_{name}": str(self.folder / place) for name, place in places.items()}
        self.environment |= {"RABBITMQ_NODENAME": "lab@localhost", "RABBITMQ_DIST_PORT": str(free_port())}
        self.environment["RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS"] = "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none"
        return [program("rabbitmq-server", "usr/lib/rabbitmq/bin")]

    def __enter__(self):
        # Left to itself, Erlang would start a port mapper that listens everywhere, and that outlives the test.
        self.environment = {
            "HOME": str(self.folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
        }
        self.mapper = self.spawn(program("epmd"))
        return super().__enter__()

    def __exit__(self, *problem):
        super().__exit__()
        self.mapper.kill()
        self.mapper.wait()


class Minio(Server):
    def command(self):
        self.environment = {"MINIO_ROOT_USER": "triad", "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(self.folder)}
        self.environment |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        return [program("minio"), "server", self.folder / "data", "--address", f"127.0.0.1:{self.port}"]

    @property
    def client(self):
        keys = {"aws_access_key_id": "triad", "aws_secret_access_key": PASSWORD, "region_name": "us-east-1"}
        options = Config(retries={"max_attempts": 0}, proxies={})
        return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{self.port}", config=options, **keys)

    def probe(self):
        self.client.list_buckets()

    def new_bucket(self):
        """The variables that make a site use it."""
        self.client.create_bucket(Bucket=(name := uuid.uuid4().hex))
        return {
            "TRIAD_FILES": f"s3://{name}/triad",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "triad",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
