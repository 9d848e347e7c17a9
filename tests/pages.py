"""The address of every page that a study's admin can open, found from the URL patterns."""

from django.urls import URLResolver, get_resolver, reverse

from accounts.models import Study
from workers.current import current_runs

NOT_PAGES = {
    *("desk", "review", "undo", "seat"),  # a reviewer's
    *("export", "report-file", "study-report-file", "import-template", "release-file"),
    *("remove-member", "reset-link", "revoke-invitation", "close-round", "reopen-round", "guideline", "gold", "reseat"),
    *("rerun-stale", "run-everything", "cancel-run", "retry-run", "choose-run", "map-walk", "describe-trait"),
    *("playground-ask", "playground-result"),
}
FRAGMENTS = {"map-points", "map-path"}


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(each.pattern)
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [(route, each.name)]


def pages_of(study):
    """By name. One that is about a record is left out if the study has none."""
    runs, rounds = current_runs(study), list(study.rounds.filter(parent=None))
    chosen = runs["selection"].summary["features"][0] if "selection" in runs else None

    def first(records, field="pk"):
        return {"": [getattr(records.first(), field)]} if records.exists() else {}

    arguments = {
        "start": {"": ["situation"]},
        "open-round": {"": ["judge_audit"]},
        "run": first(study.runs),
        "feature": {"": [chosen["candidate"]]} if chosen else {},
        "member": {"": [0]} if "persona vectors" in runs else {},
        "upload": first(study.uploads),
        "release": first(study.releases, "name"),
        "item": {f" {each.task_name}": [each.pk, each.items.order_by("status").first().pk] for each in rounds},
        **{
            name: {f" {each.task_name}": [each.pk] for each in rounds}
            for name in ("round", "history", "items", "report", "report-reviewers")
        },
    }
    found = {}
    for route, name in routes():
        if route.startswith("studies/<") and name not in NOT_PAGES:
            for suffix, values in (arguments[name] if route.count("<") > 1 else {"": []}).items():
                found[name + suffix] = reverse(name, args=[study.slug, *values])
    tested = runs.get("situation results")
    found["responses"] += f"?run={tested and tested.pk}&trait={chosen and chosen['name']}"
    if not tested:
        del found["responses"]
    found["map-path"] += "?start=0&end=1"
    if other := Study.objects.exclude(pk=study.pk).first():
        found["compare"] += f"?with={other.slug}"
    return found | {
        "features, searched": found["features"] + "?show=all&q=layer+1&sort=difference",
        "playground, path": found["playground"] + "?mode=path",
        "playground, firing": found["playground"] + "?mode=firing",
    }
