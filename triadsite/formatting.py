"""How numbers are written on pages. These filters are built into every template."""

from typing import Any

from django import template

register = template.Library()
MISSING = "–"
UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    return f"{share:.{digits}%}" if isinstance(share, int | float) else MISSING


@register.filter
def fixed(value: float | None, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−") if isinstance(value, int | float) else MISSING


@register.filter
def signed(value: float | None, digits: int | None = None) -> str:
    if not isinstance(value, int | float):
        return MISSING
    return (f"{value:+g}" if digits is None else f"{value:+z.{digits}f}").replace("-", "−") if value else "0"


@register.filter
def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return signed(100 * difference, 1)


@register.filter
def p_value(value: float | None) -> str:
    return "< 0.001" if isinstance(value, int | float) and value < 0.001 else fixed(value, 3)


@register.filter
def duration(seconds: float | None) -> str:
    if not isinstance(seconds, int | float):
        return MISSING
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s" if minutes else f"{rest} s"


@register.filter
def roughly(seconds: float) -> str:
    """An estimate, with no more digits than it deserves."""
    if seconds < 45:
        return "under a minute"
    count, unit = next((seconds / size, unit) for size, unit in UNITS if seconds >= 1.5 * size or size == 60)
    return f"about {round(count)} {unit}{'s' * (round(count) != 1)}"


@register.filter
def at(values: Any, key: object) -> object:
    return values[key]
