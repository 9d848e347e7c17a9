from pydantic import Field

from pipeline.errors import TriadError
from studies.imports import uploads
from studies.imports.importer import Outcome
from studies.imports.models import Upload
from workers.attempt import Attempt
from workers.params import Params
from workers.stages import Job, Output, Part, Stage, register


class ImportParams(Params):
    upload: int = Field(title="Upload", description="Its number on the Import page, which starts this.", ge=1, lt=2**63)


@register
class ImportFile(Stage[ImportParams]):
    """Unlike other stages it writes its own rows, since one transaction for them all would hold up every vote."""

    name = uploads.STAGE
    title = "Import a large file"
    description = "Checks every row of an uploaded file, and then adds them all or none."
    section = ""
    order = 0
    params = ImportParams
    makes = "import"
    results = "imports"
    optional = True
    queue = "cpu"

    def _upload(self, job: Job[ImportParams]) -> Upload:
        upload = job.study.uploads.filter(pk=job.params.upload).first()
        if upload is None or not upload.options:
            raise TriadError("There is no such upload that is ready. Send the file from the Import page, under Data.")
        return upload

    def split(self, job: Job[ImportParams]) -> list[Part]:
        return [Part(self._upload(job).file_name, {})]

    def compute(self, job: Job[ImportParams], attempt: Attempt) -> Output:
        upload = self._upload(job)
        # A worker may have died between the import's end and the shard's.
        outcome = (
            Outcome(**upload.outcome or {}) if upload.state == "done" else uploads.carry_out(upload, attempt.progress)
        )
        if outcome.problems:
            raise TriadError(outcome.refusal)
        dry = "A dry run of " if upload.options["dry_run"] else ""
        return Output(summary={"headline": f"{dry}{upload.file_name}: {outcome.summary}"})
