from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from accounts.models import User
from accounts.tokens import issue_token
from pipeline.errors import TriadError


class Command(TriadCommand):
    help = "Prints a new API token for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **options: Any) -> None:
        user = User.objects.filter(username=username).first()
        if user is None:
            raise TriadError(f"There is no user “{username}”. `serve` makes the first one, admin.")
        self.say(issue_token(user=user, name="command line"))
