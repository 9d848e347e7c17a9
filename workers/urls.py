from django.urls import include, path

from accounts.api.records import routes_of
from workers import api, plan_api, views

pages = [
    path("stages/<slug:name>/", views.start, name="start"),
    path("workers/", views.worker_list, name="workers"),
    path("runs/", views.run_list, name="runs"),
    path("runs/stale/", views.run_all, {"stale_only": True}, name="rerun-stale"),
    path("runs/everything/", views.run_all, {"stale_only": False}, name="run-everything"),
    path("runs/<int:number>/", views.run_page, name="run"),
    *(
        path(f"runs/<int:number>/{action}/", views.act, {"action": action}, name=f"{action}-run")
        for action in ("cancel", "retry", "choose")
    ),
]
routes = [
    path("stages/<slug:name>/runs/", api.Starting.as_view({"post": "create"})),
    path("workers/", api.workers),
    path("runs/stale/", api.Rerunning.as_view({"post": "stale"})),
    path("runs/everything/", api.Rerunning.as_view({"post": "everything"})),
    path("plan/", plan_api.plan),
    path("stages/<slug:name>/plan/", plan_api.Planning.as_view({"post": "create"})),
    *routes_of({"runs": api.Runs, "runs/<int:number>/log": api.LogLines, "runs/<int:number>/shards": api.Shards}),
]
urlpatterns = [
    path("studies/<slug:slug>/", include(pages)),
    path("api/v1/stages/", api.stages),
    path("api/v1/studies/<slug:slug>/", include(routes)),
]
