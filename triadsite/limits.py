"""How often a page may be asked for. The REST API counts its own requests, by token."""

import time

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from triadsite.middleware import Handler

PASSWORD_FORMS = ("/login/", "/admin/login/", "/join/", "/reset/")
PASSWORDS_A_MINUTE, PAGES_A_MINUTE = 120, 6000
"""The first is by address, since checking a password is slow on purpose. The second is by user."""


def rate_limits(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method == "POST" and request.path.startswith(PASSWORD_FORMS):
            who, limit = f"address-{request.META['REMOTE_ADDR']}", PASSWORDS_A_MINUTE
        elif request.user.is_authenticated:
            who, limit = f"user-{request.user.pk}", PAGES_A_MINUTE
        else:
            return get_response(request)
        minute, second = divmod(int(time.time()), 60)
        cache.add(key := f"rate-{who}-{minute}", 0, 120)
        if cache.incr(key) <= limit:
            return get_response(request)
        response = render(request, "429.html", status=429)
        response["Retry-After"] = 60 - second
        return response

    return middleware
