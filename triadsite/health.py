from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from workers.database import reachable


@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """Whether pages can be served. They can while the broker or a worker is down, so only the database counts."""
    up = reachable()
    return JsonResponse({"status": "ok" if up else "the database can't be reached"}, status=200 if up else 503)
