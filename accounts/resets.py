"""A forgotten password is set again through a link that an admin passes on. Triad sends no mail."""

from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpResponse
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from accounts.models import Membership, Role, Token, User
from pipeline.errors import TriadError


def reset_path(*, user: User, by: User) -> str:
    """Whoever holds the link can become that user, so it must open no study that `by` doesn't already run."""
    elsewhere = user.memberships.exclude(study__in=Membership.objects.filter(user=by, role=Role.ADMIN).values("study"))
    if not by.is_superuser and (user.is_superuser or user.is_staff or elsewhere.exists()):
        raise TriadError(f"{user.username} also has access beyond your studies. Ask the site's admin for the link.")
    return reverse(
        "reset", args=[urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    )


class ResetView(PasswordResetConfirmView):
    template_name, success_url = "accounts/reset.html", "/"
    post_reset_login, post_reset_login_backend = True, "django.contrib.auth.backends.ModelBackend"

    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        Token.objects.filter(user=self.user).delete()  # the old password may have been stolen, and made some
        return super().form_valid(form)
