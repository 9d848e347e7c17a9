"""A stage that a test steers through files, and that starts in no time, since it loads no model."""

import hashlib
import os
import signal
import time
from pathlib import Path

from django.apps import AppConfig


class Config(AppConfig):
    name = "tests.lab"

    def ready(self):
        import numpy as np
        from pydantic import Field

        from studies.personas import arrays
        from workers.params import Params
        from workers.stages import Output, Part, Stage, register

        class GatedParams(Params):
            gate: str = Field(title="Folder")

        @register
        class Gated(Stage[GatedParams]):
            name = title = description = makes = section = "gated"
            params, order, results, queue = GatedParams, 9999, "runs", "cpu"

            def split(self, job):
                return [Part(f"part {number}", {"number": number}) for number in range(4)]

            def compute(self, job, attempt):
                gate, number = Path(job.params.gate), attempt.spec["number"]
                (gate / f"began-{number}-{attempt.shard.attempt}").touch()
                while (gate / f"hold-{number}").exists() or (gate / f"hold-{number}-{attempt.shard.attempt}").exists():
                    if not (gate / "deaf").exists():  # like a long step that reports no progress
                        attempt.progress(0.5)
                    time.sleep(0.05)
                if (gate / f"crash-{number}").exists():
                    raise RuntimeError("a fault in the stage")
                if number == 2:
                    np.empty(2**31, dtype=np.uint8)  # asked for, and never touched
                values = np.random.default_rng(number).random(200_000 if number == 2 else 10, dtype=np.float32)
                return Output(arrays.store(attempt, number, values=values))

            def conclude(self, job, summaries):
                if (order := Path(job.params.gate, "freeze-in-commit")).exists():
                    order.unlink()
                    os.kill(os.getpid(), signal.SIGSTOP)
                return {"sha256": hashlib.sha256(arrays.fetch(job.run, "values")).hexdigest()}
