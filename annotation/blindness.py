"""Keeps results from those who are still reviewing."""

from django.core.exceptions import PermissionDenied

from accounts.models import Study, User
from annotation.rounds import rounds_of


def refuse_reviewer(study: Study, user: User) -> None:
    """Whoever has had a seat in an open round stays blind to it, whatever their role is now.

    Every export is refused, not only votes: outcomes show in labels and statuses, and the system's answers in the rest.
    """
    for round in rounds_of(study).filter(closed_at=None):
        if round.assignments.filter(reviewer=user).exists():
            raise PermissionDenied(
                f"You have reviewed in “{round}”, which is blind and still open. "
                "Votes, results and exports are yours once an admin closes it."
            )
