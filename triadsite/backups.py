"""A whole site in one zip: each table as JSON Lines, the stored files, and the migrations that the tables are at.

The rows name no database, so a backup moves a site from SQLite to PostgreSQL or back. It is restored at its own
migrations and then migrated, so a later Triad opens it.
"""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from django.core.exceptions import SuspiciousFileOperation
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, IntegrityError, connection, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from accounts.models import Study, User
from accounts.snapshot import snapshot
from pipeline.errors import TriadError
from pipeline.progress import Progress, silent
from pipeline.streams import chunks

FORMAT, MANIFEST, FILES = 1, "backup.json", "files/"
PASSING = ("django_session", "workers_worker", "workers_errand")
"""Tables that say who is connected now, and what they are waiting for."""
ROWS_AT_ONCE = 1000
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    IntegrityError,
    SuspiciousFileOperation,
)


def _tables(executor: MigrationExecutor, migrations: list[tuple[str, str]]) -> list[type[models.Model]]:
    found = executor.loader.project_state(migrations).apps.get_models(include_auto_created=True)
    return [model for model in found if not model._meta.proxy and model._meta.db_table not in PASSING]


def _stored_files(folder: str = "") -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for name in folders:
            yield from _stored_files(f"{folder}{name}/")


def back_up(file: IO[bytes], progress: Progress = silent) -> dict[str, Any]:
    """The rows are those of one moment. A file is stored before any row names it, so those listed later cover them."""
    executor = MigrationExecutor(connection)
    migrations, counts = executor.loader.graph.leaf_nodes(), {}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with snapshot():
            for model in (tables := _tables(executor, migrations)):
                table, names = model._meta.db_table, [field.attname for field in model._meta.concrete_fields]
                counts[table] = 0
                with archive.open(f"tables/{table}.jsonl", "w", force_zip64=True) as member:
                    member.write(f"{json.dumps(names)}\n".encode())
                    for rows in chunks(model._base_manager.order_by("pk").values_list(*names).iterator(ROWS_AT_ONCE)):
                        member.write("".join(json.dumps(row, default=str) + "\n" for row in rows).encode())
                        counts[table] += len(rows)
                progress(len(counts) / len(tables) / 2)
        paths, copied = list(_stored_files()), 0
        for at, path in enumerate(paths):
            # One that has gone since was an upload or a failed attempt's. Arrays hardly shrink, so none is packed.
            entry = zipfile.ZipInfo(FILES + path)
            with (
                suppress(FileNotFoundError),
                default_storage.open(path) as source,
                archive.open(entry, "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(source, member)
                copied += 1
            progress(0.5 + at / len(paths) / 2)
        manifest = {
            "format": FORMAT,
            "made_at": timezone.now().isoformat(),
            "migrations": migrations,
            "rows": counts,
            "files": copied,
        }
        archive.writestr(MANIFEST, json.dumps(manifest))
    return manifest


def restore(file: IO[bytes], progress: Progress = silent) -> dict[str, Any]:
    """Into a site with no users and no studies. If it fails, the site is still empty."""
    written: list[str] = []
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            tables = _empty_tables_for(manifest)
            members = [each for each in archive.infolist() if each.filename.startswith(FILES) and not each.is_dir()]
            if len(members) != manifest["files"]:
                raise ValueError("stored files are missing")
            for at, member in enumerate(members):
                if default_storage.exists(path := member.filename.removeprefix(FILES)):
                    raise TriadError(f"The storage already has the file {path}. Restore with an empty TRIAD_FILES.")
                written.append(path)
                with archive.open(member) as source:
                    default_storage.save(path, File(source))
                progress(at / len(members) / 2)
            with transaction.atomic(), connection.cursor() as cursor:  # foreign keys are checked at its end
                for at, model in enumerate(tables):
                    with archive.open(f"tables/{model._meta.db_table}.jsonl") as lines:
                        if _insert(model, lines) != manifest["rows"][model._meta.db_table]:
                            raise ValueError(f"rows of {model._meta.db_table} are missing")
                    progress(0.5 + at / len(tables) / 2)
                for statement in connection.ops.sequence_reset_sql(no_style(), tables):
                    cursor.execute(statement)
    except BaseException as error:
        for path in written:
            with suppress(SuspiciousFileOperation):
                default_storage.delete(path)
        if isinstance(error, DAMAGE):
            raise TriadError(f"This is not a whole Triad backup ({error}). Nothing was restored.") from error
        raise
    return dict(manifest)


def _empty_tables_for(manifest: dict[str, Any]) -> list[type[models.Model]]:
    executor, migrations = MigrationExecutor(connection), [(app, name) for app, name in manifest["migrations"]]
    if manifest["format"] > FORMAT or not set(migrations) <= executor.loader.graph.nodes.keys():
        raise TriadError("This backup is from a later version of Triad. Upgrade, and then restore it.")
    existing = connection.introspection.table_names()
    if any(model._meta.db_table in existing and model._base_manager.exists() for model in (User, Study)):
        raise TriadError(
            "This site already has users or studies, which a restore never overwrites. Use a new TRIAD_HOME, and with "
            "PostgreSQL a new database, and restore before the first `serve`."
        )
    # Any earlier command has migrated it to today's tables, which may not be the backup's.
    executor.migrate([(app, None) for app in executor.loader.migrated_apps])
    (executor := MigrationExecutor(connection)).migrate(migrations)
    return _tables(executor, migrations)


def _insert(model: type[models.Model], lines: IO[bytes]) -> int:
    """Not through the models, which would stamp rows with today's date."""
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields, quote, count = [by_name[name] for name in json.loads(next(lines))], connection.ops.quote_name, 0
    columns, marks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    database = connections[DEFAULT_DB_ALIAS]  # the proxy is slow to ask for each value
    with database.cursor() as cursor:
        for chunk in chunks(lines, ROWS_AT_ONCE):
            rows = [
                [field.get_db_prep_save(value, database) for field, value in zip(fields, json.loads(line), strict=True)]
                for line in chunk
            ]
            cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})", rows)
            count += len(rows)
    return count
