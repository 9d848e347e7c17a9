from django.contrib import admin
from django.urls import include, path

from studies.api.reviews import reviews
from triadsite.health import health

urlpatterns = [
    path("", include("accounts.urls")),
    path("", include("workers.urls")),
    path("", include("annotation.urls")),
    path("", include("studies.urls")),
    path("api/v1/reviews/", reviews),
    path("health/", health, name="health"),
    path("admin/", admin.site.urls),
]
