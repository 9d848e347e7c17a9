"""Writes a study, as it is at one moment, into a zip."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from hashlib import sha256
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.utils import timezone

from accounts.datasets import Dataset
from accounts.models import Study
from accounts.snapshot import snapshot
from annotation.reports.report import as_json, pseudonym
from annotation.rounds import rounds_of
from pipeline.errors import TriadError
from pipeline.streams import CHUNK_ROWS, FORMATS, Columns, Rows
from studies.exports import DATASETS
from studies.releases import provenance
from studies.releases.card import card
from studies.releases.croissant import croissant
from studies.releases.params import ReleaseParams
from studies.releases.public import public_name, public_settings, public_source
from studies.releases.terms import COUNTED
from studies.vectors import SAFETENSORS, VECTORS
from workers.stages import Json

WITHHELD = ("comment",)
"""Reviewers wrote these for their colleagues, and may have named them."""
PUBLIC = {"source": public_source, "model": public_name}
MOST_VALUES, OTHERS = 20, "others"
"""A file may give every row a source of its own, and the counts would then be as long as the data."""


class Archive:
    """A zip with one folder in it, which keeps each file's checksum."""

    def __init__(self, zipped: ZipFile, folder: str, at: datetime) -> None:
        self.zipped, self.folder, self.at = zipped, folder, at
        self.files: list[Json] = []

    def add(self, path: str, content: Iterable[bytes]) -> None:
        info, checksum = ZipInfo(f"{self.folder}/{path}", self.at.timetuple()[:6]), sha256()
        info.compress_type, info.external_attr = ZIP_DEFLATED, 0o100644 << 16
        with self.zipped.open(info, "w", force_zip64=True) as file:
            for chunk in content:
                file.write(chunk)
                checksum.update(chunk)
        self.files.append({"path": path, "bytes": info.file_size, "sha256": checksum.hexdigest()})

    def add_json(self, path: str, value: object) -> None:
        self.add(path, [json.dumps(value, ensure_ascii=False, allow_nan=False, indent=2).encode(), b"\n"])


def released_columns(dataset: Dataset) -> Columns:
    return {name: kind for name, kind in dataset.columns.items() if name not in WITHHELD}


def _add_dataset(archive: Archive, name: str, study: Study, alive: Callable[[], None]) -> Json | None:
    """In every format, with a count of its rows by where their text and labels came from. None if it has no rows."""
    dataset, columns = DATASETS[name], released_columns(DATASETS[name])

    def rows() -> Iterator[Json]:
        for number, row in enumerate(dataset(study)):
            if not number % CHUNK_ROWS:
                alive()
            kept = {column: row[column] for column in columns}
            yield kept | {column: public(kept[column]) for column, public in PUBLIC.items() if kept.get(column)}

    about = _counted(rows(), columns)
    if not about["rows"]:
        return None
    for format, each in FORMATS.items():
        archive.add(f"data/{name}.{format}", each.write(rows(), columns))
    return {"name": name, "about": dataset.about, **about}


def _counted(rows: Rows, columns: Columns) -> Json:
    counted, total = [name for name in COUNTED if name in columns], 0
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        total += 1
        for name in counted:
            if value := row[name]:
                counts[name][value if value in counts[name] or len(counts[name]) < MOST_VALUES else OTHERS] += 1
    return {"rows": total, **{name: dict(counts[name].most_common()) for name in COUNTED}}


def freeze(file: IO[bytes], study: Study, params: ReleaseParams, progress: Callable[[float], None]) -> Json:
    """Returns the manifest. Votes that are cast meanwhile neither wait nor get in."""
    with snapshot(), ZipFile(file, "w") as zipped:
        rounds, now = list(rounds_of(study)), timezone.now()
        archive = Archive(zipped, f"{study.slug}-{params.name}", now)
        manifest: Json = {
            "study": study.name,
            **params.model_dump(),
            "folder": archive.folder,
            "frozen_at": now.isoformat(timespec="seconds"),
            "datasets": [],
            "vectors": [],
            "rounds": [],
            "imports": provenance.imports(study),
            "runs": provenance.runs(study),
        }
        unused = [] if study.runs.filter(llm_calls__isnull=False).exists() else ["prompts"]  # every study has some
        names = [name for name in DATASETS if name not in [*params.leave_out, *unused]]
        steps = len(names) + len(rounds)
        for done, name in enumerate(names):
            if about := _add_dataset(archive, name, study, partial(progress, done / steps)):
                manifest["datasets"].append(about)
        if not manifest["datasets"]:
            raise TriadError("There is nothing to release. Import some data first, or leave less out.")
        for name, each in VECTORS.items():
            if name not in params.leave_out and (vectors := each.read(study)):
                vectors = replace(vectors, setting=public_settings(vectors.setting))
                archive.add(path := f"vectors/{name}.{SAFETENSORS}", vectors.content())
                about = {"path": path, "about": each.about, "tensors": len(vectors.tensors)}
                manifest["vectors"].append(about | vectors.setting)
        for done, round in enumerate(rounds, len(names)):
            progress(done / steps)
            report = as_json(round, pseudonym)
            archive.add_json(path := f"agreement/round-{round.pk}.json", report)
            manifest["rounds"].append(provenance.round_summary(round, report) | {"path": path})

        manifest["files"] = archive.files
        schemas = {each["name"]: released_columns(DATASETS[each["name"]]) for each in manifest["datasets"]}
        archive.add("README.md", [card(manifest).encode()])
        archive.add_json("croissant.json", croissant(manifest, schemas))
        manifest["files"] = list(archive.files)  # it can't list itself
        archive.add_json("manifest.json", manifest)
        archive.add("SHA256SUMS", [f"{each['sha256']}  {each['path']}\n".encode() for each in archive.files])
    return manifest
