from django.urls import path

from accounts.api.records import routes_of
from studies.releases import api, views

pages = [
    path("releases/", views.release_list, name="releases"),
    path("releases/<str:name>/", views.release_page, name="release"),
    path("releases/download/<str:name>/", views.release_file, name="release-file"),
]
routes = [
    *routes_of({"releases": api.Releases}),
    path("releases/download/<str:name>/", api.Releases.as_view({"get": "download"})),
]
