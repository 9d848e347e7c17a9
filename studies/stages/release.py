from hashlib import file_digest
from tempfile import TemporaryFile

from django.conf import settings
from django.template.defaultfilters import filesizeformat, pluralize

from pipeline.digest import digest
from pipeline.errors import TriadError
from studies.releases.archive import freeze
from studies.releases.models import Release
from studies.releases.params import STAGE, ReleaseParams
from workers.attempt import Attempt
from workers.stages import Job, Output, Part, Stage, register


@register
class Freeze(Stage[ReleaseParams]):
    name = STAGE
    title = "Freeze a release"
    description = "Saves the study as it is now in one zip that can be cited. A release can't be changed or deleted."
    params = ReleaseParams
    section = "Release"
    order = 1000
    optional = True
    makes = "release"
    results = "releases"
    lasting = ("earlier releases",)
    queue = "cpu"

    def hashes(self, job: Job[ReleaseParams]) -> dict[str, str]:
        """A name that is asked for again must be refused, not answered with the run that first froze it."""
        return {"earlier releases": digest(job.study.releases.count())}

    def split(self, job: Job[ReleaseParams]) -> list[Part]:
        _refuse_taken(job)
        return [Part(f"Release {job.params.name}", {})]

    def compute(self, job: Job[ReleaseParams], attempt: Attempt) -> Output:
        _refuse_taken(job)  # by a run that was queued ahead of this one
        with TemporaryFile(dir=settings.TRIAD_HOME) as file:
            manifest = freeze(file, job.study, job.params, attempt.progress)
            size = file.tell()
            file.seek(0)
            checksum = file_digest(file, "sha256").hexdigest()
            path = attempt.save_file("release.zip", file)
        release = Release(
            study=job.study,
            name=job.params.name,
            run=attempt.run,
            path=path,
            size=size,
            sha256=checksum,
            manifest=manifest,
            frozen_at=manifest["frozen_at"],
        )
        count = len(manifest["datasets"])
        return Output(
            [release],
            {"headline": f"Release {release.name}: {count} dataset{pluralize(count)} in {filesizeformat(size)}."},
        )


def _refuse_taken(job: Job[ReleaseParams]) -> None:
    if job.study.releases.filter(name__iexact=job.params.name).exists():
        raise TriadError(f"There is already a release {job.params.name}, and it can't change. Choose another name.")
