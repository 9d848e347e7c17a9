from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("", include("accounts.urls")),
    path("", include("workers.urls")),
    path("", include("annotation.urls")),
    path("", include("studies.urls")),
    path("admin/", admin.site.urls),
]
