"""A stage's typed parameters, read alike from a form, JSON or `--set name=value`."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from pipeline.errors import TriadError, complaint


class BadParams(TriadError):
    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {text}" if name else text for name, text in problems.items()))
        self.problems = problems


class Params(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True, str_max_length=20_000
    )

    shown_last: ClassVar[tuple[str, ...]] = ()
    """Prefixes of parameters that pages put after the others."""

    @field_validator("*", mode="before")
    @classmethod
    def _split_lists(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("This holds a null character")
        if isinstance(value, str) and get_origin(cls.model_fields[str(info.field_name)].annotation) is list:
            return [each.strip() for each in re.split("[,;]", value.strip().strip("[]")) if each.strip()]
        return value

    @classmethod
    def in_order(cls) -> list[tuple[str, FieldInfo]]:
        return sorted(cls.model_fields.items(), key=lambda field: field[0].startswith(cls.shown_last))

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            unknown = f"There is no such parameter. This stage has {', '.join(cls.model_fields)}."
            problems = {
                str(each["loc"][0] if each["loc"] else ""): (
                    unknown if each["type"] == "extra_forbidden" else complaint(each)
                )
                for each in error.errors()
            }
            raise BadParams(problems) from error


def as_text(value: object) -> str:
    """A parameter's value as it would be typed."""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
