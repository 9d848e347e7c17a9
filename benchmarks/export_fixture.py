"""Repeats the voted round that `review_fixture` made, so that a study of any size is ready in seconds.

python -m benchmarks.export_fixture TIMES
"""

import sys

import django

django.setup()

from django.db import connection, transaction  # noqa: E402

from annotation.models import Assignment, Item, Round, Vote  # noqa: E402

STEP = 10**8
"""Each copy's ids lie this far above those of the one before."""


@transaction.atomic
def repeat(times: int) -> None:
    round = Round.objects.get(study__slug="done")
    originals = {
        Round: f"id = {round.pk}",
        Item: f"round_id = {round.pk}",
        Assignment: f"round_id = {round.pk}",
        Vote: f"id < {STEP} AND guideline_id = {round.guideline_id}",
    }
    with connection.cursor() as cursor:
        for copy in range(1, times):
            for model, condition in originals.items():
                fields, table = model._meta.fields, model._meta.db_table
                names = [f'"{field.column}"' for field in fields]
                values = [
                    f"{name} + {copy * STEP}" if field.primary_key or field.related_model in originals else name
                    for name, field in zip(names, fields, strict=True)
                ]
                copies = f"SELECT {', '.join(values)} FROM {table} WHERE {condition}"
                cursor.execute(f"INSERT INTO {table} ({', '.join(names)}) {copies}")


repeat(int(sys.argv[1]))
