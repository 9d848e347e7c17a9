"""Which personas and texts a run takes."""

import random
from collections import defaultdict
from collections.abc import Mapping

from django.db.models import Count, F, QuerySet, Sum

from accounts.memo import kept_while
from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from studies.corpus.contents import E, data_stamp, in_use
from studies.corpus.sampling import evenly
from studies.imports.traits import STARTER
from studies.personas.material import Persona
from studies.personas.models import PersonaType
from workers.current import current_run_ids

UNTYPED = "untyped"


def required(model: type[E], study: Study, kind: str) -> QuerySet[E]:
    """The entries in use, of which there must be some."""
    if not (found := in_use(model, study)).exists():
        raise TriadError(
            f"The study has no {kind.replace('_', ' ').replace('bst', 'BST')}. Import your own, or the starter kit's "
            f"with `triadsite load {kind} {STARTER / kind}.csv --study {study.slug}`."
        )
    return found


@kept_while(data_stamp)
def pool_hash(study: Study) -> str:
    """Texts never change, so sums of ids tell a pool from another without reading its 200,000 rows."""
    sums = (
        in_use(Persona, study)
        .values_list("type", "group")
        .annotate(Count("id"), Sum("id"), squares=Sum(F("id") * F("id") % 1_000_003))
    )
    return digest([[str(each) for each in row] for row in sums.order_by("type", "group")])


def draw_personas(study: Study, count: int, quotas: Mapping[str, int], seed: int) -> list[tuple[int, str]]:
    """Ids and types, shuffled. Types without a quota share the rest evenly, and so do the groups within a type.

    Once an LLM has typed some of the untyped personas, the others stay out.
    """
    typed = dict(
        PersonaType.objects.filter(run=current_run_ids(study).get("persona types", 0)).values_list("persona", "type")
    )
    rows = list(required(Persona, study, "personas").order_by("digest").values_list("pk", "type", "group"))
    (generator := random.Random(seed)).shuffle(rows)
    strata: dict[str, dict[str, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
    for key, own, group in rows:
        if kind := own or typed.get(key, "" if typed else UNTYPED):
            strata[kind][group].append((key, kind))
    queues = {kind: evenly(groups.values()) for kind, groups in strata.items()}
    drawn = []
    for kind, wanted in quotas.items():
        if len(queue := queues.pop(kind, [])) < wanted:
            raise TriadError(
                f"{wanted:,} personas of the type “{kind}” are asked for, and the study has {len(queue):,}."
            )
        drawn += queue[:wanted]
    drawn += evenly(queues.values())[: count - len(drawn)]
    generator.shuffle(drawn)
    return drawn
