import re

from pydantic import Field, field_validator

from studies.exports import NAMES
from workers.params import Params

STAGE = "release"
NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"


class ReleaseParams(Params):
    name: str = Field(
        title="Name",
        description="Such as 1.0.0. It can be used only once.",
        max_length=60,
        json_schema_extra={"pattern": f"^{NAME}$"},
    )
    description: str = Field("", title="Description", description="What a reader should know.", max_length=5000)
    creator: str = Field("", title="Credit", description="The lab or the authors to cite.", max_length=500)
    licence: str = Field(
        "",
        title="Licence",
        description="Of the study's own work, such as CC-BY-4.0. Imported data keeps its own.",
        max_length=200,
    )
    leave_out: list[str] = Field(
        [],
        title="Datasets to leave out",
        description="Their names, with commas between. For data that you may not pass on.",
        max_length=100,
    )

    @field_validator("name")
    @classmethod
    def _fit_for_a_file(cls, name: str) -> str:
        if not re.fullmatch(NAME, name):
            raise ValueError("Use letters and digits, with . - or _ between them")
        return name

    @field_validator("leave_out")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in NAMES]:
            raise ValueError(f"There is no dataset “{unknown[0][:60]}”. Choose among {', '.join(NAMES)}")
        return sorted(set(names))
