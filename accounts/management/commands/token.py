from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from accounts.forms import TokenForm
from accounts.models import User
from accounts.tokens import issue_token
from pipeline.errors import TriadError


class Command(TriadCommand):
    help = "Prints a new API token for a user, or lists or revokes their tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--name", default="command line", help="what the new token is for")
        choice.add_argument("--list", action="store_true", dest="listing", help="list their tokens, with ids")
        choice.add_argument("--revoke", type=int, metavar="ID", help="revoke the token with this id")

    def handle(self, *, username: str, name: str, listing: bool, revoke: int | None, **options: Any) -> None:
        user, form = User.objects.filter(username=username).first(), TokenForm({"name": name})
        if user is None:
            raise TriadError(f"There is no user “{username}”. `serve` makes the first one, admin.")
        if listing:
            for token in user.tokens.all():
                self.say(f"{token.pk}\t{token.created_at:%Y-%m-%d}\t{token.name!r}")
        elif revoke is not None:
            if not user.tokens.filter(pk=revoke).delete()[0]:
                raise TriadError(f"{username} has no token {revoke}. --list shows their ids.")
        elif form.is_valid():
            self.say(issue_token(user=user, name=form.cleaned_data["name"]))
        else:
            raise TriadError(f"That can't name a token. {form.errors['name'][0]}")
