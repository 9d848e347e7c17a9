"""Copies earlier rounds' votes onto new items whose frozen content is the same."""

from collections import defaultdict
from collections.abc import Sequence

from annotation.models import Assignment, Item, Phase, Post, Round, Seat, Vote

SEAT_FIELDS = ("reviewer_id", "state", "swapped", "blind_label", "voted_at", "seconds", "revealed_at")
VOTE_FIELDS = ("phase", "label", "reason", "comment", "seconds", "guideline_id", "created_at")


class CarryOver:
    """Ask for each unsaved item's `seats`, save the items and the seats, then `save` what hangs from them."""

    def __init__(self, round: Round, items: Sequence[Item]) -> None:
        self.round = round
        self._earlier = _earlier_seats(round, [item.content_id for item in items]) if round.carries_votes else {}
        self._votes: list[Vote] = []
        self._discussions: list[tuple[Item, Item]] = []

    def seats(self, item: Item, *, without: int | None) -> list[Assignment]:
        """The item's seats, leaving out one reviewer's. A gold item stays gold."""
        found = [each for each in self._earlier.get(item.content_id, []) if each.reviewer_id != without]
        voted, size = [each for each in found if each.state == Seat.VOTED], self.round.task.seats
        if voted and not item.origin:
            item.gold_label = voted[0].item.gold_label
        voted = voted if item.gold_label else voted[:size]
        # A discussion and its final votes belong to one panel, so they carry over only with all of it.
        whole_panel = len(voted) == size > 1 and len({each.item_id for each in voted}) == 1
        if whole_panel and any(each.revealed_at for each in voted):
            self._discussions.append((voted[0].item, item))
        seats = [self._copy(old, item, slot, final=whole_panel) for slot, old in enumerate(voted)]
        # Someone who was unseated may have seen the others' votes, so they can't be offered the item as new. In an
        # audit, which has one vote an item, theirs would be taken for the auditor's.
        unseated = [each for each in found if each.state == Seat.UNSEATED and size > 1]
        return seats + [self._copy(old, item, None, final=False) for old in unseated]

    def _copy(self, old: Assignment, item: Item, slot: int | None, *, final: bool) -> Assignment:
        seat = Assignment(round=self.round, item=item, slot=slot, **{name: getattr(old, name) for name in SEAT_FIELDS})
        seat.final_label = old.final_label if final else ""
        latest = {vote.phase: vote for vote in sorted(old.votes.all(), key=lambda vote: vote.pk)}
        for vote in latest.values():
            if final or vote.phase == Phase.BLIND:
                said = {name: getattr(vote, name) for name in VOTE_FIELDS}
                self._votes.append(Vote(assignment=seat, carried_from_id=vote.carried_from_id or vote.pk, **said))
        return seat

    def save(self) -> None:
        Vote.objects.bulk_create(self._votes)
        for old, item in self._discussions:
            copies: dict[int | None, Post] = {}
            for post in old.posts.order_by("pk"):
                said = {"author_id": post.author_id, "text": post.text, "created_at": post.created_at}
                copies[post.pk] = Post.objects.create(item=item, parent=copies.get(post.parent_id), **said)


def _earlier_seats(round: Round, contents: Sequence[str]) -> dict[str, list[Assignment]]:
    """By content: each reviewer's latest assignment with a vote, those of the latest item first."""
    rounds = round.study.rounds.filter(opened_at__isnull=False, imported_from="")
    rounds = rounds.exclude(pk__in=[round.pk, round.parent_id or 0])
    earlier = set(rounds.values_list("pk", flat=True))
    if not earlier:
        return {}
    items = Item.objects.filter(content__in=contents, round__in=earlier)
    voted = Assignment.objects.filter(item__in=items).exclude(blind_label="")

    def precedence(seat: Assignment) -> tuple[bool, int, int]:
        # An audit item is followed by its panel: a new audit takes the auditor's vote, and a new panel the panel's.
        return seat.item.round.task_name != round.task_name, -seat.item_id, seat.slot or 0

    found: dict[str, dict[int, Assignment]] = defaultdict(dict)
    for each in sorted(voted.select_related("item__round").prefetch_related("votes"), key=precedence):
        found[each.item.content_id].setdefault(each.reviewer_id, each)
    return {content: list(seats.values()) for content, seats in found.items()}
