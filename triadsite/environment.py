"""The environment variables that configure Triad. A bad one stops every command, with its name."""

import difflib
import ipaddress
import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
import psutil
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pipeline.errors import TriadError, complaint

BROKERS = ("redis", "rediss", "redis+socket", "amqp", "amqps")
NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs\d?|cifs|smb.*|afs|afpfs|9p|ceph|lustre|gpfs|beegfs|panfs|wekafs|glusterfs"
    r"|fuse\.(sshfs|glusterfs|ceph.*|s3fs|gcsfuse|rclone|juicefs)"
)


class Environment(BaseModel):
    """An empty variable is one that is not set."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    TRIAD_HOME: Path = Path("~/.triad")
    TRIAD_FILES: str = ""
    TRIAD_URL: str = ""
    TRIAD_PROXY: str = "127.0.0.1"
    TRIAD_ALLOWED_HOSTS: str = ""
    TRIAD_SECRET_KEY: str = Field("", min_length=50)
    TRIAD_TIME_ZONE: str = "UTC"
    TRIAD_SILENCE_SECONDS: float = Field(60, ge=3)
    TRIAD_LOG: Literal["text", "json"] = "text"
    DATABASE_URL: str = ""
    CELERY_BROKER_URL: str = ""

    @field_validator("TRIAD_FILES")
    @classmethod
    def _folder_or_bucket(cls, value: str) -> str:
        if not re.match(r"s3://[^/]+|[/~]", value):
            raise ValueError("Give a folder's whole path, or s3://bucket/prefix")
        return value

    @field_validator("TRIAD_URL")
    @classmethod
    def _origin(cls, value: str) -> str:
        if not re.fullmatch(r"https://[\w.-]+(:\d+)?/?", value):
            raise ValueError("Give the address that people open, with no path, such as https://triad.example.org")
        return value.rstrip("/").lower()

    @field_validator("TRIAD_PROXY")
    @classmethod
    def _address(cls, value: str) -> str:
        return value if value == "*" else str(ipaddress.ip_address(value))

    @field_validator("TRIAD_TIME_ZONE")
    @classmethod
    def _zone(cls, value: str) -> str:
        try:
            return ZoneInfo(value).key
        except (KeyError, OSError) as error:
            raise ValueError("Give a time zone's name, such as Europe/Paris") from error

    @field_validator("DATABASE_URL")
    @classmethod
    def _postgresql(cls, value: str) -> str:
        if (
            not re.match(r"postgres(ql)?://", value)
            or not _parses(value)
            or not environ.Env.db_url_config(value)["NAME"]
        ):
            raise ValueError(
                "Give postgres://user:password@host/name, with any @ : / # in the password percent-encoded"
            )
        return value

    @field_validator("CELERY_BROKER_URL")
    @classmethod
    def _broker(cls, value: str) -> str:
        if value.partition("://")[0] not in BROKERS or not _parses(value):
            raise ValueError("Give redis://:password@host/0 or amqp://user:password@host/")
        return value

    @property
    def hosts(self) -> list[str]:
        named = [*self.TRIAD_ALLOWED_HOSTS.replace(",", " ").split(), urlsplit(self.TRIAD_URL).hostname or ""]
        return ["127.0.0.1", "localhost", "[::1]", *filter(None, named)]


def _parses(url: str) -> bool:
    """The parser's own complaint would quote a piece of the password."""
    try:
        return urlsplit(url).port != 0
    except ValueError:
        return False


def read_environment() -> Environment:
    known = Environment.model_fields
    for name in os.environ.keys() - known.keys():
        if name.startswith("TRIAD") and (meant := difflib.get_close_matches(name, known, 1, 0.89)):
            raise TriadError(f"There is no setting {name}. Did you mean {meant[0]}?")
    try:
        return Environment.model_validate({name: os.environ[name] for name in known if os.environ.get(name)})
    except ValidationError as error:
        problems = (f"{each['loc'][0]} is wrong. {complaint(each)}" for each in error.errors())
        raise TriadError(" ".join(problems)) from None


def require_local(home: Path) -> None:
    """SQLite's locks and its write-ahead log don't hold over a network, and the database would be damaged."""
    mounts = [each for each in psutil.disk_partitions(all=True) if home.is_relative_to(each.mountpoint)]
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    if mount and NETWORK_FILE_SYSTEMS.fullmatch(mount.fstype):
        raise TriadError(
            f"TRIAD_HOME ({home}) is on a network file system ({mount.fstype}), where SQLite is not safe. "
            "Set TRIAD_HOME to a local disk, or set both DATABASE_URL and CELERY_BROKER_URL."
        )
