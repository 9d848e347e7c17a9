from django.urls import path

from accounts.api.records import routes_of
from studies.imports import api, views

pages = [
    path("imports/", views.import_page, name="imports"),
    path("imports/template/", views.template_file, name="import-template"),
    path("imports/<int:key>/", views.upload_page, name="upload"),
]
routes = routes_of({"imports/batches": api.Batches, "imports": api.Imports})
