"""The web server of `serve` and `demo`."""

import contextlib
from collections.abc import Iterator
from threading import Thread

import waitress
from django.conf import settings
from django.core.management.base import CommandParser
from django.core.wsgi import get_wsgi_application
from waitress.channel import HTTPChannel

from accounts.models import User
from pipeline.errors import TriadError
from pipeline.table_files import MAX_BYTES
from triadsite.home import stored_secret
from triadsite.refusals import Refusal
from workers.services import check_services

DEFAULT_PORT = 8000
MAX_REQUEST_BYTES = MAX_BYTES + 2**20
"""The largest import, and the rest of its form."""


def add_address_arguments(parser: CommandParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help=f"port (default: {DEFAULT_PORT}, or the next free one)")


@contextlib.contextmanager
def serving(host: str, port: int | None) -> Iterator[str]:
    """Serves the pages from a thread, and yields their URL."""
    HTTPChannel.error_task_class = Refusal
    check_services()
    application, proxy = get_wsgi_application(), {}
    if settings.TRIAD_URL:
        proxy = {"trusted_proxy": settings.TRIAD_PROXY, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
    for number in range(DEFAULT_PORT, DEFAULT_PORT + 20) if port is None else [port]:
        try:
            server = waitress.create_server(
                application,
                host=host,
                port=number,
                threads=8,
                max_request_body_size=MAX_REQUEST_BYTES,
                ident="Triad",
                **proxy,
            )
            break
        except (OSError, ValueError, OverflowError) as error:
            problem = error
    else:
        raise TriadError(f"Can't listen on {host}, port {number}: {problem}. Choose another with --host or --port.")
    Thread(target=server.run, name="web", daemon=True).start()
    yield (
        settings.TRIAD_URL
        or f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{getattr(server, 'effective_port', number)}"
    )


def first_login() -> tuple[User, str | None]:
    """The first admin, made if there is none, and their generated password until they change it."""
    password = stored_secret(settings.TRIAD_HOME / "first-password", 12)
    admin = User.objects.filter(is_superuser=True).order_by("pk").first()
    if admin is None:
        return User.objects.create_superuser("admin", password=password), password
    return admin, password if admin.check_password(password) else None


def greeting(url: str) -> str:
    admin, password = first_login()
    login = f"password {password}" if password else "with the password that you chose"
    return f"Triad is at {url}/\nAdmin login: {admin.username}, {login}"
