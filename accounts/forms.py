from django import forms
from django.contrib.auth.forms import UserCreationForm

from accounts.membership import INVITATION_DAYS, MAX_INVITATION_DAYS
from accounts.models import Role, User
from accounts.tokens import MAX_NAME


class JoinForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": "Letters and digits, with no spaces. The study's admins and your panels see it."}


class InviteForm(forms.Form):
    role = forms.ChoiceField(choices=Role, initial=Role.REVIEWER)
    days = forms.IntegerField(
        label="Days until the link expires", min_value=1, max_value=MAX_INVITATION_DAYS, initial=INVITATION_DAYS
    )


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=MAX_NAME)
