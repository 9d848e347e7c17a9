"""Reads a round's votes into memory, in two scans."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from annotation.models import Assignment, Round, Seat, Status
from pipeline.agreement.ratings import Ratings


class ItemRow(NamedTuple):
    group: str
    status: str
    system_label: str
    outcome: str
    gold_label: str


class SeatRow(NamedTuple):
    item: int
    reviewer: int
    blind: str
    final: str
    state: str


class RoundData:
    """Only each reviewer's last vote before any reveal is a rating. Gold items and the system's labels are not."""

    def __init__(self, round: Round) -> None:
        self.round = round
        # Votes first: items are only ever added, so each vote's item is then sure to be found.
        voted = Assignment.objects.filter(round=round).exclude(blind_label="")
        rows = voted.values_list("item_id", "reviewer_id", "blind_label", "final_label", "state")
        seats = list(map(SeatRow._make, rows))
        items = round.items.exclude(status=Status.WITHDRAWN).order_by().values_list("id", *ItemRow._fields)
        self.items = {row[0]: ItemRow._make(row[1:]) for row in items}
        self.seats = [seat for seat in seats if seat.item in self.items]
        self.gold = {key for key, item in self.items.items() if item.gold_label}
        self.groups = sorted({item.group for item in self.items.values()} - {""})

    @cached_property
    def blind(self) -> Ratings:
        return Ratings.from_records(seat[:3] for seat in self.seats if seat.item not in self.gold)

    def in_group(self, ratings: Ratings, group: str) -> Ratings:
        if not group:
            return ratings
        inside = np.array([self.items[key].group == group for key in ratings.items], dtype=bool)
        return ratings.where(inside[ratings.item])

    def around_discussion(self) -> tuple[Ratings, Ratings]:
        """Ratings before and after discussion, both of the finished items, so that they can be compared."""
        finished = {key for key, item in self.items.items() if item.status in (Status.DECIDED, Status.NO_MAJORITY)}
        finished -= self.gold
        seats = [seat for seat in self.seats if seat.item in finished]
        after = ((seat.item, seat.reviewer, seat.final or seat.blind) for seat in seats if seat.state == Seat.VOTED)
        return Ratings.from_records(seat[:3] for seat in seats), Ratings.from_records(after)
