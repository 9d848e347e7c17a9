from django.urls import path

from studies.profiles import views

pages = [path("profiles/", views.profile_list, name="profiles")]
