"""Tries the broker and the storage, so that a process with a wrong setting stops at its start."""

import uuid

from celery import current_app
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from pipeline.errors import TriadError


def check_services() -> None:
    # Each client library has errors of its own.
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=2, interval_start=1, interval_step=0)
    except Exception as error:
        raise TriadError(
            f"The broker can't be used: {error} Check CELERY_BROKER_URL, and that it is running."
        ) from error
    try:
        default_storage.delete(default_storage.save(f"check-{uuid.uuid4().hex}", ContentFile(b"check")))
    except Exception as error:
        raise TriadError(
            f"Files can't be stored: {error}. Check TRIAD_FILES, and for S3 the AWS_ variables."
        ) from error
