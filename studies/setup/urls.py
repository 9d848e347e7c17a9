from django.urls import path

from studies.setup import api, views

pages = [path("plan/", views.plan, name="plan"), path("clone/", views.clone, name="clone")]
routes = [path("clones/", api.Clones.as_view({"post": "create"}))]
outside = [
    path("new/", views.new_study, name="new-study"),
    path("api/v1/studies/", api.Studies.as_view({"get": "list", "post": "create"})),
]
