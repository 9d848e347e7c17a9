"""What the web server answers by itself, before Django sees a request."""

import json
from typing import Any

from waitress.task import ErrorTask

from accounts.api.errors import error_body


class Refusal(ErrorTask):  # type: ignore[misc]
    """Under /api/, it has the API's error shape."""

    def execute(self) -> None:
        error: Any = self.request.error
        if getattr(self.request, "path", "").startswith("/api/"):  # a request may be too broken to have a path
            limit = self.channel.server.adj.max_request_body_size // 2**20
            detail = f"A request's body may have {limit:,} MiB." if error.code == 413 else f"{error.body}."
            answer = (f"{error.code} {error.reason}", [("Content-Type", "application/json")])
            error.to_response = lambda ident: (*answer, json.dumps(error_body(detail)).encode())
        super().execute()
