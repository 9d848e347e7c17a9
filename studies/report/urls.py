from django.urls import path

from studies.report import api, views

pages = [
    path("report/", views.page, name="study-report"),
    path("report/<str:name>", views.file, name="study-report-file"),
    path("compare/", views.comparison, name="compare"),
]
routes = [
    path("report/", api.contents),
    path("report/<str:file_name>", api.file),
    path("compare/<slug:other>/", api.comparison),
]
