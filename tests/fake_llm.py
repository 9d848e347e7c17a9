"""An OpenAI-compatible server on loopback that says whatever a test tells it to."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace


@dataclass
class Raw:
    """A whole HTTP response."""

    status: int = 200
    body: str = ""
    headers: dict = field(default_factory=dict)


def chat(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return Raw(body=json.dumps({"choices": [choice], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}))


@contextmanager
def fake_llm():
    """Set `answer` to a function of the prompt that gives a `Raw`, a reply's text, or a dict to send as its JSON."""
    fake = SimpleNamespace(answer=lambda prompt: "Hello.", requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = body["messages"][0]["content"]
            fake.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body, prompt=prompt))
            raw = fake.answer(prompt)
            if not isinstance(raw, Raw):
                raw = chat(raw if isinstance(raw, str) else json.dumps(raw))
            with suppress(ConnectionError):  # the client may have timed out
                self.send_response(raw.status)
                for name, value in ({"Content-Type": "application/json"} | raw.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(raw.body.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        fake.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield fake
        finally:
            server.shutdown()
