from django.urls import path

from studies.evaluation import views

pages = [
    path("selection/", views.selection, name="selection"),
    path("situation/", views.situation, name="situation"),
    path("behaviour/", views.behaviour, name="behaviour"),
    path("responses/", views.responses, name="responses"),
]
