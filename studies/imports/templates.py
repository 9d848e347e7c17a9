"""A small file of each kind, to fill in."""

import json

from pipeline.streams import csv_text
from studies.imports.columns import Options, Reading
from studies.imports.importer import STARTER
from studies.imports.kinds import KINDS
from studies.imports.socialeval import SocialEvalImporter

ROWS = 3
VOTE_COLUMNS = "item,trait,rater,label,task,comment,source"


def template(name: str) -> tuple[str, str]:
    """Its file name and text. The rows are the starter kit's first, without ids that need another file."""
    kind = KINDS[name]
    if kind is SocialEvalImporter:  # too nested for a table
        records = json.loads((STARTER / kind.example).read_text(encoding="utf-8"))
        return f"{name}.json", json.dumps(records[:ROWS], indent=2, ensure_ascii=False)
    if not kind.example:
        return f"{name}.csv", f"\ufeff{VOTE_COLUMNS}\r\n"
    reading = Reading(kind, STARTER / kind.example, Options(), ROWS)
    shown = sorted(reading.columns.keys() - {"situation_id"}, key=reading.columns.__getitem__)
    return f"{name}.csv", "".join(csv_text({each: record[each] for each in shown} for _, record in reading.records()))
