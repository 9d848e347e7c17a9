from django.contrib.auth import views as auth
from django.urls import include, path

from accounts import views
from accounts.api import docs, people
from accounts.api.records import routes_of
from accounts.resets import ResetView

routes = [
    path("schema/", docs.schema, name="api-schema"),
    path("docs/", docs.page, name="api-docs"),
    *routes_of(
        {
            "tokens": people.Tokens,
            "studies/<slug:slug>/people": people.Members,
            "studies/<slug:slug>/invitations": people.Invitations,
        }
    ),
]
urlpatterns = [
    path("", views.home, name="home"),
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("join/<str:code>/", views.join, name="join"),
    path("reset/<str:uidb64>/<str:token>/", ResetView.as_view(), name="reset"),
    path("account/", views.account, name="account"),
    path(
        "account/password/",
        auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url="/account/?changed=1"),
        name="password",
    ),
    path("account/tokens/<int:number>/revoke/", views.revoke_token, name="revoke-token"),
    path("studies/<slug:slug>/people/", views.people, name="people"),
    path("studies/<slug:slug>/people/<int:number>/remove/", views.remove_member, name="remove-member"),
    path("studies/<slug:slug>/people/<int:number>/reset/", views.reset_link, name="reset-link"),
    path("studies/<slug:slug>/invitations/<uuid:key>/revoke/", views.revoke_invitation, name="revoke-invitation"),
    path("api/v1/", include(routes)),
]
