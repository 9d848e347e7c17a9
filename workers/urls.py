from django.urls import include, path

from workers import api, views

pages = [
    path("stages/<slug:name>/", views.start, name="start"),
    path("runs/", views.run_list, name="runs"),
    path("runs/stale/", views.rerun_stale, name="rerun-stale"),
    path("runs/<int:number>/", views.run_page, name="run"),
    *(
        path(f"runs/<int:number>/{action}/", views.act, {"action": action}, name=f"{action}-run")
        for action in ("cancel", "retry", "choose")
    ),
]
routes = [
    path("stages/<slug:name>/runs/", api.start),
    path("runs/<int:number>/", api.run_detail),
    *(path(f"runs/<int:number>/{action}/", api.act, {"action": action}) for action in ("cancel", "retry")),
]
urlpatterns = [
    path("studies/<slug:slug>/", include(pages)),
    path("api/v1/stages/", api.stages),
    path("api/v1/studies/<slug:slug>/", include(routes)),
]
