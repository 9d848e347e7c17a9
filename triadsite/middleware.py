import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import add_never_cache_headers

from accounts.api.errors import MEANINGS, error_body

Handler = Callable[[HttpRequest], HttpResponse]
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
logger = logging.getLogger(__name__)
UNREAD = "The request can't be read. Its host must be in TRIAD_ALLOWED_HOSTS, and it may have 1,000 parameters."


def request_log(get_response: Handler) -> Handler:
    """It gives the route and not the address, which in an invitation or a reset link is a secret."""

    def middleware(request: HttpRequest) -> HttpResponse:
        began, response = time.perf_counter(), get_response(request)
        if logger.isEnabledFor(logging.INFO) and request.resolver_match:
            about = {"method": request.method, "route": request.resolver_match.route, "status": response.status_code}
            took = round(1000 * (time.perf_counter() - began), 1)
            logger.info("request", extra=about | {"milliseconds": took, "user": request.user.pk})
        return response

    return middleware


def content_security_policy(get_response: Handler) -> Handler:
    """Pages show text that models wrote, so the browser may run and load only what this server ships."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def api_responses(get_response: Handler) -> Handler:
    """Gives the API's error shape to what Django answers by itself, such as an unknown address or a crash."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if not request.path.startswith("/api/"):
            return response
        status = response.status_code
        if status == 301:  # to the address with its last slash, where a client would arrive with GET and no body
            response.status_code = 308
        elif status >= 400 and not response.get("Content-Type", "").startswith("application/json"):
            kept = {name: response[name] for name in ("Allow", "Retry-After") if name in response}
            body = error_body(UNREAD if status == 400 else MEANINGS.get(status, response.reason_phrase))
            response = JsonResponse(body, status=status, headers=kept)
        add_never_cache_headers(response)
        return response

    return middleware
