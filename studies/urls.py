from django.urls import include, path

from studies import downloads, home, review_views
from studies.api import urls as api
from studies.corpus import describing
from studies.corpus import views as corpus
from studies.evaluation import urls as evaluation
from studies.features import views as features
from studies.imports import urls as imports
from studies.llm import urls as llm
from studies.personas import urls as personas
from studies.playground import urls as playground
from studies.profiles import urls as profiles
from studies.releases import urls as releases
from studies.report import urls as report
from studies.setup import urls as setup

pages = [
    path("", home.study_home, name="study"),
    path("traits/", describing.traits, name="traits"),
    path("traits/new/", describing.describe, name="describe-trait"),
    path("situations/", corpus.situations, name="situations"),
    path("pairs/", corpus.entries, {"kind": "pairs"}, name="pairs"),
    path("questions/", corpus.entries, {"kind": "questions"}, name="questions"),
    path("saes/", features.saes, name="saes"),
    path("features/", features.feature_list, name="features"),
    path("features/<int:key>/", features.feature_page, name="feature"),
    path("rounds/", review_views.round_list, name="rounds"),
    path("rounds/new/<slug:name>/", review_views.open_page, name="open-round"),
    path("exports/", downloads.export_page, name="exports"),
    path("exports/<slug:name>.<slug:format>", downloads.export_file, name="export"),
    *setup.pages,
    *playground.pages,
    *report.pages,
    *llm.pages,
    *profiles.pages,
    *evaluation.pages,
    *personas.pages,
    *imports.pages,
    *releases.pages,
]
routes = [
    path("exports/<slug:name>.<slug:format_name>", downloads.export_route, name="export-route"),
    *setup.routes,
    *playground.routes,
    *report.routes,
    *personas.routes,
    *imports.routes,
    *releases.routes,
    *api.routes,
]
urlpatterns = [
    *setup.outside,
    path("studies/<slug:slug>/", include(pages)),
    path("api/v1/studies/<slug:slug>/", include(routes)),
]
