"""Steered dialogues as items for experts."""

from accounts.models import Study
from annotation.tasks import Draft
from pipeline.errors import TriadError
from studies.personas.planning import METHODS
from workers.current import current_runs


def drafts(study: Study) -> list[Draft]:
    """The inner points of the four methods. The method is the item's group, which reviewers never see."""
    if not (run := current_runs(study).get("dialogues")):
        raise TriadError("There are no dialogues yet. Run the stages up to “Steer along the paths” first.")
    inner = run.dialogues.filter(path__method__in=METHODS, share__gt=0, share__lt=1).select_related("path")
    found: dict[tuple[str, ...], Draft | None] = {}
    for each in inner.iterator():
        draft = Draft(
            {
                "turns": [
                    {"user": turn, "model": reply}
                    for turn, reply in zip(run.summary["turns"], each.replies, strict=True)
                ]
            },
            f"From persona {each.path.start} to {each.path.end}, point {each.point}",
            each.path.method,
            subject={"run": run.pk, "dialogue": each.pk},
        )
        # A dialogue that two methods gave word for word can't speak for either.
        earlier = found.setdefault(tuple(each.replies), draft)
        if earlier and earlier.group != draft.group:
            found[tuple(each.replies)] = None
    return list(filter(None, found.values()))
