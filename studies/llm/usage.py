from django.db.models import Count, Q, QuerySet, Sum

from studies.llm.models import Call


def usage(calls: QuerySet[Call]) -> dict[str, int]:
    """What these calls cost. Those that were reused cost nothing."""
    made = Q(reused=False)
    return calls.aggregate(
        calls=Count("pk"),
        copies=Count("pk", filter=~made),
        unparsed=Count("pk", filter=~Q(problem="")),
        uncounted=Count("pk", filter=made & Q(reply_tokens=None)),
        tokens_in=Sum("prompt_tokens", filter=made, default=0),
        tokens_out=Sum("reply_tokens", filter=made, default=0),
    )
