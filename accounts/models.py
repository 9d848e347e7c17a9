import uuid

from django.contrib.auth.models import AbstractUser
from django.core import signing
from django.db import models
from django.urls import reverse

INVITATION_SALT = "accounts.invitation"
DRAFT = "draft--"
"""A study whose slug starts so is still being filled, or never was. No list shows it."""


class User(AbstractUser):
    """A superuser is an admin of every study."""


class Role(models.TextChoices):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    ANALYST = "analyst"


class Study(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.slug])


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        # One role each: whoever can read verdicts and others' votes must not also vote.
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_per_study")]


class Invitation(models.Model):
    """A link for one person. The link is the id signed with the secret key, so the database alone doesn't yield it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]

    def get_absolute_url(self) -> str:
        return reverse("join", args=[signing.Signer(salt=INVITATION_SALT, sep=".").sign(self.id.hex)])


class Token(models.Model):
    """A personal API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
