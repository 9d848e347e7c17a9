from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, require_site_admin
from accounts.api import api_study, caller, people
from accounts.api.reading import read_body
from studies.setup.creating import Naming, NewStudy, clone_study, create_study


class Studies(people.Studies):
    """The studies that you are in."""

    @extend_schema(request=NewStudy)
    def create(self, request: Request, **address: Any) -> Response:
        """Start a study. This is for the site's admins, who are admins of every study."""
        require_site_admin(caller(request))
        return self.show(create_study(read_body(request, NewStudy)).pk, 201)


class Clones(people.Studies):
    @extend_schema(request=Naming)
    def create(self, request: Request, **address: Any) -> Response:
        """Clone a study to another model. The clone has its data and its plan. This is for the site's admins."""
        source = api_study(request, address["slug"], ADMINS)
        require_site_admin(caller(request))
        return self.show(clone_study(source, read_body(request, Naming)).pk, 201)
