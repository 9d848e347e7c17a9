from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

BEGIN = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the database as the first one did, and nobody who writes has to wait.

    `atomic` won't do: on SQLite it takes the write lock, and on PostgreSQL it sees what others commit meanwhile.
    """
    if connection.in_atomic_block:  # transactions don't nest, so the caller's has to serve
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(BEGIN[connection.vendor])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
