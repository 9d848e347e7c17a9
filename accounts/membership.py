"""Studies, and how people join and leave them."""

from datetime import timedelta

from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import DRAFT, INVITATION_SALT, Invitation, Membership, Role, Study, User
from pipeline.errors import TriadError

INVITATION_DAYS, MAX_INVITATION_DAYS = 14, 90


def find_study(slug: str) -> Study:
    study = Study.objects.filter(slug=slug).first()
    if study is None:
        known = (
            ", ".join(Study.objects.exclude(slug__startswith=DRAFT).values_list("slug", flat=True))
            or "none yet; `load` or `demo` makes one"
        )
        raise TriadError(f"There is no study “{slug}”. Studies: {known}.")
    return study


def check_slug(slug: str) -> None:
    try:
        Study(slug=slug, name=slug).clean_fields()
    except ValidationError as error:
        raise TriadError(f"“{slug}” can't name a study. Use up to 60 letters, digits, - and _.") from error


def ensure_study(*, slug: str, name: str = "") -> Study:
    check_slug(slug)
    return Study.objects.get_or_create(slug=slug, defaults={"name": name or slug})[0]


def reviewers_of(study: Study) -> QuerySet[User]:
    return User.objects.filter(memberships__study=study, memberships__role=Role.REVIEWER, is_active=True)


def invite(*, study: Study, role: str, by: User, days: int = INVITATION_DAYS) -> Invitation:
    expiry = timezone.now() + timedelta(days=days)
    return Invitation.objects.create(study=study, role=role, created_by=by, expires_at=expiry)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(accepted_at=None, expires_at__gt=timezone.now())


def find_invitation(code: str) -> Invitation | None:
    try:
        key = signing.Signer(salt=INVITATION_SALT, sep=".").unsign(code)
    except signing.BadSignature:
        return None
    return open_invitations().select_related("study").filter(pk=key).first()


@transaction.atomic
def accept(*, invitation: Invitation, user: User) -> None:
    """Joins the study, saving `user` first if they are new."""
    if user.pk and (user.is_superuser or Membership.objects.filter(study=invitation.study, user=user).exists()):
        raise TriadError(f"{user.username} already has a role in this study. Log out to use the link as someone else.")
    # Two people may open one link at once: only one of their updates finds it open.
    if not open_invitations().filter(pk=invitation.pk).update(accepted_at=timezone.now()):
        raise TriadError("This invitation has just been used. Ask the study's admin for a new link.")
    user.save()
    Membership.objects.create(study=invitation.study, user=user, role=invitation.role)


def remove_member(*, membership: Membership, by: User) -> None:
    """Ends someone's access. Their votes stay."""
    if membership.user == by:
        raise TriadError("You can't remove yourself. Ask another admin.")
    membership.delete()
