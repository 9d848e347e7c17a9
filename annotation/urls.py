from django.urls import include, path

from accounts.api.records import routes_of
from annotation import api
from annotation.views import reports, review, rounds

reviewing = [
    path("", review.desk, name="desk"),
    path("<int:number>/", review.next_item, name="review"),
    path("<int:number>/undo/", review.undo, name="undo"),
    path("<int:number>/seats/<int:key>/", review.seat, name="seat"),
]
managing = [
    path("", rounds.overview, name="round"),
    path("close/", rounds.set_closed, {"closed": True}, name="close-round"),
    path("reopen/", rounds.set_closed, {"closed": False}, name="reopen-round"),
    path("guideline/", rounds.guideline, name="guideline"),
    path("history/", rounds.history, name="history"),
    path("items/", rounds.item_list, name="items"),
    path("items/<int:key>/", rounds.item_page, name="item"),
    path("items/<int:key>/gold/", rounds.gold, name="gold"),
    path("items/<int:key>/reseat/", rounds.reseat, name="reseat"),
    path("report/", reports.agreement, name="report"),
    path("report/reviewers/", reports.reviewers, name="report-reviewers"),
    path("report.<slug:format>", reports.report_file, name="report-file"),
]
routes = [
    path("rounds/<int:number>/report.<slug:format_name>", api.report_file),
    *routes_of(
        {
            "rounds": api.Rounds,
            "rounds/<int:number>/items": api.Items,
            "rounds/<int:number>/history": api.Events,
            "guidelines": api.Guidelines,
            "assignments": api.Assignments,
            "votes": api.Votes,
            "posts": api.Posts,
        }
    ),
]
urlpatterns = [
    path("studies/<slug:slug>/review/", include(reviewing)),
    path("studies/<slug:slug>/rounds/<int:number>/", include(managing)),
    path("api/v1/studies/<slug:slug>/", include(routes)),
]
