from django.contrib import admin
from django.contrib.auth.admin import UserAdmin

from accounts.models import Membership, Study, User

admin.site.register(User, UserAdmin)
admin.site.register(Study, list_display=["slug", "name"])
admin.site.register(Membership, list_display=["study", "user", "role"], list_filter=["study", "role"])
