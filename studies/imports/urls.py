from django.urls import URLPattern

pages: list[URLPattern] = []
routes: list[URLPattern] = []
