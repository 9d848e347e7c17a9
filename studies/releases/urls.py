from django.urls import path

from studies.releases import api, views

pages = [
    path("releases/", views.release_list, name="releases"),
    path("releases/<str:name>/", views.release_page, name="release"),
    path("releases/download/<str:name>/", views.release_file, name="release-file"),
]
routes = [
    path("releases/", api.releases),
    path("releases/<str:name>/", api.release_detail),
    path("releases/download/<str:name>/", api.release_file, name="release-route"),
]
