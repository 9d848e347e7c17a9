"""A lab's site as separate processes, driven over REST."""

import json
import re
from contextlib import ExitStack, contextmanager
from urllib.request import Request, urlopen

import psycopg

from tests.processes import Home, eventually

STUDY = "studies/lab/"
QUICK = {"TRIAD_SILENCE_SECONDS": "5", "OMP_NUM_THREADS": "1", "DJANGO_SETTINGS_MODULE": "tests.lab.settings"}


class Site(Home):
    def __init__(self, folder, **variables):
        super().__init__(folder, **QUICK | variables)

    @contextmanager
    def serving(self, *arguments):
        with self.started("serve", "--port", "0", *arguments) as (self.server, self.printed):
            self.url = eventually(lambda: re.search(r"Triad is at (\S+)/", self.printed()))[1]
            if not hasattr(self, "token"):
                self.token = self.run("token", "admin").stdout.strip()
                if not self.call("studies/")["results"]:
                    self.call("studies/", {"slug": "lab"})
            yield self

    def fetch(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(f"{self.url}/api/v1/{path}", data, headers), timeout=60) as response:
            return response.read()

    def call(self, path, body=None):
        return json.loads(self.fetch(path, body))

    def start(self, stage, **params):
        return self.call(f"{STUDY}stages/{stage}/runs/", params)["id"]

    def ended(self, run, seconds=90):
        return eventually(lambda: not (found := self.call(f"{STUDY}runs/{run}/"))["active"] and found, seconds)

    def query(self, sql, *values):
        with psycopg.connect(self.environment["DATABASE_URL"]) as database:
            return database.execute(sql, values).fetchall()

    def shards(self, run, columns="attempt, failures"):
        return self.query(f"select {columns} from workers_shard where run_id = %s order by id", run)

    @contextmanager
    def workers(self, count=1, *arguments):
        with ExitStack() as stack:
            processes = [stack.enter_context(self.started("worker", *arguments))[0] for _ in range(count)]
            pids = {str(each.pid) for each in processes}
            eventually(lambda: pids <= {each["name"].split("@")[0] for each in self.call(f"{STUDY}workers/")})
            yield processes
