"""Who may reach what. Every view of a study goes through `study_for`."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

from accounts.models import DRAFT, Membership, Role, Study, User
from pipeline.errors import TriadError

ADMINS = (Role.ADMIN,)
READERS = (Role.ADMIN, Role.ANALYST)
REVIEWERS = (Role.REVIEWER,)
View = Callable[..., HttpResponseBase]


class UserRequest(HttpRequest):
    user: User
    htmx: HtmxDetails


class StudyRequest(UserRequest):
    study: Study
    role: str


def studies_of(user: User) -> QuerySet[Study]:
    return (
        Study.objects.exclude(slug__startswith=DRAFT)
        if user.is_superuser
        else Study.objects.filter(memberships__user=user)
    )


def require_site_admin(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied("Only the site's admins can start a study.")


def study_for(user: User, slug: str, roles: Collection[str]) -> tuple[Study, str]:
    """The study and the user's role in it. To an outsider, the study does not exist."""
    membership = Membership.objects.select_related("study").filter(study__slug=slug, user=user).first()
    if membership:
        study, role = membership.study, membership.role
    elif user.is_superuser and (found := Study.objects.filter(slug=slug).first()):
        study, role = found, Role.ADMIN
    else:
        raise Http404("No such study.")
    if role not in roles:
        raise PermissionDenied(f"This is for a study's {' and '.join(f'{each}s' for each in roles)}.")
    return study, role


def study_view(roles: Collection[str], methods: Collection[str] = ("GET",)) -> Callable[[View], View]:
    """Admits these roles of the study named in the URL, and puts `study` and `role` on the request.

    If a POST raises a TriadError, its message is shown on the page that the user came from.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: StudyRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return HttpResponse(status=401) if request.htmx else redirect_to_login(request.get_full_path())
            request.study, request.role = study_for(request.user, slug, roles)
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            try:
                response = view(request, **kwargs)
            except TriadError as error:
                if request.method != "POST":
                    raise
                messages.error(request, str(error))
                back = request.headers.get("Referer", "")
                response = redirect(
                    back if url_has_allowed_host_and_scheme(back, request.get_host()) else request.study
                )
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate
