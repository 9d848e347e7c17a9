"""Studies, their members and invitations, and one's own tokens."""

from typing import Any, Literal, TypedDict

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import membership
from accounts.access import ADMINS, studies_of
from accounts.api import caller
from accounts.api.reading import Body, read_body
from accounts.api.records import Records, StudyRecords, column
from accounts.api.schema import answers
from accounts.models import Invitation, Membership, Role, Study, Token
from accounts.resets import reset_path
from accounts.tokens import MAX_NAME, issue_token
from pipeline.digest import digest

SECTION = "Studies and people"


class Studies(Records):
    """The studies that you are in."""

    model, section = Study, SECTION
    fields = ["slug", "name", "created_at"]

    def rows(self) -> QuerySet[Study]:
        return studies_of(caller(self.request))

    def prepare(self, rows: Any) -> None:
        self.roles = dict(caller(self.request).memberships.values_list("study", "role"))

    @column
    def role(self, row: Study) -> Role:
        return Role(self.roles.get(row.pk, Role.ADMIN))


class ResetLink(TypedDict):
    link: str


class Members(StudyRecords):
    """The study's members. `user` is the id that rounds know a reviewer by."""

    model, section, readers, lookup_url_kwarg = Membership, SECTION, ADMINS, "number"
    fields = ["user", "role"]
    through = {"username": "user__username"}
    filters = ["role", "username"]

    def rows(self) -> QuerySet[Membership]:
        return self.study.memberships.all()

    def destroy(self, request: Request, **address: Any) -> Response:
        """Remove a member. Their votes stay."""
        membership.remove_member(membership=self.row(), by=caller(request))
        return Response(status=204)

    @extend_schema(request=None, responses=answers(ResetLink))
    @action(["post"], detail=True)
    def reset(self, request: Request, **address: Any) -> Response:
        """Make a link with which a member sets a new password. It works once, for a day."""
        return Response(
            ResetLink(link=request.build_absolute_uri(reset_path(user=self.row().user, by=caller(request))))
        )


class NewInvitation(Body):
    role: Literal["admin", "reviewer", "analyst"] = "reviewer"
    days: int = Field(
        membership.INVITATION_DAYS, description="Until it expires.", ge=1, le=membership.MAX_INVITATION_DAYS
    )


class Invitations(StudyRecords):
    """The invitations that can still be used."""

    model, section, readers, lookup_value_converter = Invitation, SECTION, ADMINS, "uuid"
    fields = ["role", "created_at", "expires_at"]
    filters = ["role"]

    def rows(self) -> QuerySet[Invitation]:
        return membership.open_invitations().filter(study=self.study)

    @column
    def link(self, row: Invitation) -> str:
        """Send it to one person. It works once."""
        return self.request.build_absolute_uri(row.get_absolute_url())

    @extend_schema(request=NewInvitation)
    def create(self, request: Request, **address: Any) -> Response:
        """Make an invitation link."""
        body = read_body(request, NewInvitation)
        return self.show(membership.invite(study=self.study, by=caller(request), **dict(body)).pk, 201)

    def destroy(self, request: Request, **address: Any) -> Response:
        """Revoke an invitation."""
        self.row().delete()
        return Response(status=204)


class NewToken(Body):
    name: str = Field(description="What it is for.", min_length=1, max_length=MAX_NAME)


class IssuedToken(TypedDict):
    id: int
    name: str
    secret: str


class Tokens(Records):
    """Your tokens, without their secrets."""

    model, section = Token, SECTION
    fields = ["name", "created_at"]

    def rows(self) -> QuerySet[Token]:
        return caller(self.request).tokens.all()

    @column
    def current(self, row: Token) -> bool:
        """This request was made with it."""
        return bool(row.digest == self.request.auth)

    @extend_schema(request=NewToken, responses=answers(IssuedToken, 201))
    def create(self, request: Request) -> Response:
        """Make a token. Its secret is given only this once."""
        secret = issue_token(user=caller(request), name=read_body(request, NewToken).name)
        token = self.rows().get(digest=digest(secret))
        return Response(IssuedToken(id=token.pk, name=token.name, secret=secret), 201)

    def destroy(self, request: Request, **address: Any) -> Response:
        """Revoke a token."""
        self.row().delete()
        return Response(status=204)
