"""A file's way from a browser or a script to `load`: kept in storage, and read at once or by a job."""

import contextlib
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TypeAlias

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from accounts.models import Study, User
from pipeline.errors import TriadError
from pipeline.progress import Progress, silent
from pipeline.table_files import check_size, packing
from studies.imports.columns import Options, Reading
from studies.imports.importer import Outcome
from studies.imports.kinds import KINDS
from studies.imports.loading import attempt_load
from studies.imports.models import Upload
from workers.models import ACTIVE
from workers.runs import start_run

STAGE = "import_file"
PREVIEW_ROWS = 8
AT_ONCE_BYTES, AT_ONCE_PACKED_BYTES = 2**20, 100 * 2**10
"""Larger files go to a worker, so that no page waits for them."""
KEPT_FOR = timedelta(days=1)
Sent: TypeAlias = "UploadedFile[bytes]"


def receive(*, study: Study, kind: str, file: Sent, by: User) -> Upload:
    name = plain_name(file)
    for stale in Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).exclude(path=""):
        if not (stale.run and stale.run.active):
            _discard_file(stale)
    path = default_storage.save(f"uploads/{uuid.uuid4().hex}", file)
    return Upload.objects.create(study=study, kind=kind, file_name=name, path=path, created_by=by)


def plain_name(file: Sent) -> str:
    """Django has dropped its folders. It must also fit a file system's 255 bytes."""
    name = (file.name or "").encode(errors="replace")[-200:].decode(errors="ignore")
    check_size(file.size or 0, name)
    return name


def _discard_file(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).update(path="")
    default_storage.delete(upload.path)


@contextlib.contextmanager
def on_disk(source: "Upload | Sent") -> Iterator[Path]:
    """Under the name that it was sent with, which messages quote and which is a CoSER book's title."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, source.file_name if isinstance(source, Upload) else plain_name(source))
        try:
            if isinstance(source, Upload) and not source.path:
                raise FileNotFoundError
            file = default_storage.open(source.path) if isinstance(source, Upload) else source
        except FileNotFoundError as error:
            raise TriadError(f"{path.name} is no longer kept here. Send it again.") from error
        with file, path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield path


def preview(source: "Upload | Sent", kind: str, options: Options) -> Reading:
    with on_disk(source) as path:
        return Reading(KINDS[kind], path, options, PREVIEW_ROWS)


def begin(*, upload: Upload, options: Options, by: User) -> None:
    """Imports a small file, and queues a large one."""
    with on_disk(upload) as path:
        is_large = path.stat().st_size > (AT_ONCE_PACKED_BYTES if packing(path) else AT_ONCE_BYTES)
    upload.options, this = asdict(options), Upload.objects.filter(pk=upload.pk)
    with transaction.atomic():
        # A double click finds the first click's job under way, or its file gone.
        if (
            not this.exclude(run__state__in=ACTIVE)
            .exclude(path="")
            .update(options=upload.options, outcome=None, run=None)
        ):
            return
        if is_large:
            this.update(run=start_run(study=upload.study, stage=STAGE, params={"upload": upload.pk}, by=by, fresh=True))
    if not is_large:
        carry_out(upload)


def carry_out(upload: Upload, progress: Progress = silent) -> Outcome:
    with on_disk(upload) as path:
        asked = {"kind": KINDS[upload.kind], "path": path, "slug": upload.study.slug, "progress": progress}
        outcome = attempt_load(**asked, **upload.options)
    Upload.objects.filter(pk=upload.pk).exclude(path="").update(outcome=asdict(outcome))
    if not outcome.problems and not upload.options["dry_run"]:
        _discard_file(upload)
    return outcome
