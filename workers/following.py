"""Shows a run's progress in a terminal."""

import time
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from workers.models import Run
from workers.stages import stage_named


def follow(run: Run, each_time: Callable[[Run], None] = lambda run: None) -> Run:
    """Prints the run's log and progress on stderr until it ends, and returns it as it ended."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    title = stage_named(run.stage).title
    if run.active:
        console.print(f"{title} (run {run.pk})", style="bold")
        columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"))
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task, seen = bar.add_task("", total=1), 0
            while run.active:
                each_time(run)
                time.sleep(0.25)
                run = Run.objects.get(pk=run.pk)
                for line in run.log_lines.filter(pk__gt=seen):
                    console.print(f"  {line.text}")
                    seen = line.pk
                left = f"about {run.seconds_left:.0f} s left" if run.seconds_left else ""
                bar.update(task, completed=run.progress, description=left)
    else:
        console.print(f"{title}: reusing run {run.pk}.", style="bold")
    if headline := run.summary.get("headline"):
        console.print(f"  {headline}")
    return run
