from django.urls import path

from studies.playground import api, views

pages = [
    path("playground/", views.playground, name="playground"),
    path("playground/ask/", views.ask, name="playground-ask"),
    path("playground/<int:key>/", views.result, name="playground-result"),
]
routes = [
    path("playground/", api.Trials.as_view({"post": "create"})),
    path("playground/<int:key>/", api.Trials.as_view({"get": "retrieve"})),
]
