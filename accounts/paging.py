from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> "Page[Any]":
    """The one that `?page=` names, or the nearest to it."""
    return Paginator(rows, size).get_page(request.GET.get("page"))
