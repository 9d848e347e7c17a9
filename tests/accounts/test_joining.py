from datetime import timedelta

from django.test import Client
from django.utils import timezone

from accounts.membership import invite
from accounts.models import Invitation, Membership, Role, Token, User

PASSWORD = "an uncommon phrase"


def join(link, name):
    return Client().post(link, {"username": name, "password1": PASSWORD, "password2": PASSWORD}, follow=True)


def test_an_invitation_admits_one_person_in_its_role(cast):
    link = invite(study=cast.study, role=Role.REVIEWER, by=cast.admin).get_absolute_url()
    assert "Your reviews" in join(link, "first").text
    assert Membership.objects.get(user__username="first").role == Role.REVIEWER
    assert join(link, "second").status_code == 410
    assert not User.objects.filter(username="second").exists()


def test_an_expired_or_altered_link_admits_nobody(cast):
    invitation = invite(study=cast.study, role=Role.ADMIN, by=cast.admin)
    assert join(f"/join/{invitation.pk.hex}/", "guess").status_code == 410
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert join(invitation.get_absolute_url(), "late").status_code == 410


def test_an_admin_who_opens_a_reviewers_link_neither_becomes_one_nor_uses_it_up(cast, client):
    link = invite(study=cast.study, role=Role.REVIEWER, by=cast.admin).get_absolute_url()
    client.force_login(cast.admin)
    assert "already has a role" in client.post(link).text
    assert join(link, "newcomer").status_code == 200


def test_a_token_is_shown_once_stored_hashed_and_dead_when_revoked(cast, client):
    client.force_login(cast.analyst)
    secret = client.post("/account/", {"name": "notebook"}).context["secret"]
    assert secret not in client.get("/account/").text + str(list(Token.objects.values()))

    def status():
        return Client().get("/api/v1/stages/", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert status() == 200
    client.post(f"/account/tokens/{Token.objects.get().pk}/revoke/")
    assert status() == 401


def test_guessing_locks_one_user_and_not_the_lab(cast, client):
    for _ in range(10):
        client.post("/login/", {"username": "lead", "password": "a guess"})
    assert client.post("/login/", {"username": "lead", "password": "a long password"}).status_code == 429
    assert client.post("/login/", {"username": "analyst", "password": "a long password"}).status_code == 302
