from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import membership
from accounts.access import ADMINS, StudyRequest, UserRequest, studies_of, study_view
from accounts.forms import InviteForm, JoinForm, TokenForm
from accounts.resets import reset_path
from accounts.tokens import issue_token
from pipeline.errors import TriadError


@login_required
def home(request: UserRequest) -> HttpResponse:
    studies = list(studies_of(request.user))
    return redirect(studies[0]) if len(studies) == 1 else render(request, "accounts/home.html", {"studies": studies})


@never_cache
def join(request: HttpRequest, code: str) -> HttpResponse:
    invitation = membership.find_invitation(code)
    if invitation is None:
        return render(request, "accounts/join.html", status=410)
    form = JoinForm(request.POST if request.method == "POST" else None)
    if request.method == "POST" and (request.user.is_authenticated or form.is_valid()):
        user = request.user if request.user.is_authenticated else form.save(commit=False)
        try:
            membership.accept(invitation=invitation, user=user)
        except TriadError as error:
            messages.error(request, str(error))
        else:
            login(request, user, backend="django.contrib.auth.backends.ModelBackend")
            return redirect(invitation.study)
    return render(request, "accounts/join.html", {"invitation": invitation, "form": form})


@study_view(ADMINS, ["GET", "POST"])
def people(request: StudyRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        membership.invite(study=request.study, by=request.user, **form.cleaned_data)
        return redirect(request.path)
    context = {
        "form": form,
        "members": request.study.memberships.select_related("user").order_by("role", "user__username"),
        "invitations": membership.open_invitations().filter(study=request.study),
    }
    return render(request, "accounts/people.html", context)


@study_view(ADMINS, ["POST"])
def revoke_invitation(request: StudyRequest, key: str) -> HttpResponse:
    get_object_or_404(request.study.invitations, pk=key, accepted_at=None).delete()
    return redirect("people", request.study.slug)


@study_view(ADMINS, ["POST"])
def remove_member(request: StudyRequest, number: int) -> HttpResponse:
    membership.remove_member(membership=get_object_or_404(request.study.memberships, pk=number), by=request.user)
    return redirect("people", request.study.slug)


@study_view(ADMINS, ["POST"])
def reset_link(request: StudyRequest, number: int) -> HttpResponse:
    user = get_object_or_404(request.study.memberships, pk=number).user
    link = request.build_absolute_uri(reset_path(user=user, by=request.user))
    return render(request, "accounts/reset_link.html", {"member": user, "link": link})


@login_required
@never_cache
def account(request: UserRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        form, secret = TokenForm(), issue_token(user=request.user, name=form.cleaned_data["name"])
    return render(request, "accounts/account.html", {"form": form, "secret": secret})


@login_required
@require_POST
def revoke_token(request: UserRequest, number: int) -> HttpResponse:
    get_object_or_404(request.user.tokens, pk=number).delete()
    return redirect("account")
