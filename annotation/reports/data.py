"""Reads a round's items and votes into columns, in two scans."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import QuerySet

from annotation.models import Assignment, Round, Seat, Status
from pipeline.agreement.ratings import Ratings


@dataclass(frozen=True)
class Items:
    id: np.ndarray
    group: np.ndarray
    status: np.ndarray
    system_label: np.ndarray
    outcome: np.ndarray
    gold_label: np.ndarray


@dataclass(frozen=True)
class Votes:
    item: np.ndarray  # its row in Items
    reviewer: np.ndarray
    blind_label: np.ndarray
    final_label: np.ndarray
    state: np.ndarray


def _columns(rows: QuerySet[Any], table: type[Items | Votes]) -> np.ndarray:
    names = [field.name for field in fields(table)]
    return np.array(list(rows.values_list(*names)), dtype=object).reshape(-1, len(names)).T


class RoundData:
    """Only each reviewer's last vote before any reveal is a rating. Gold items and the system's labels are not."""

    def __init__(self, round: Round) -> None:
        self.round = round
        # Votes first, so that none comes from an item that was added after the items were read.
        votes = _columns(Assignment.objects.filter(round=round).exclude(blind_label=""), Votes)
        self.items = Items(*_columns(round.live_items.order_by("id"), Items))
        keys, voted_on = self.items.id.astype(np.int64), votes[0].astype(np.int64)
        kept = np.isin(voted_on, keys)
        self.votes = Votes(np.searchsorted(keys, voted_on[kept]), *votes[1:, kept])
        self.gold = self.items.gold_label != ""
        self.groups = sorted(set(self.items.group) - {""})

    def inside(self, group: str) -> np.ndarray:
        """Which items are in the group. "" is all of them."""
        return self.items.group == group if group else np.ones(len(self.gold), dtype=bool)

    def in_group(self, ratings: Ratings, group: str) -> Ratings:
        return ratings.where(self.inside(group)[ratings.items][ratings.item]) if group else ratings

    def _ratings(self, labels: np.ndarray, keep: np.ndarray) -> Ratings:
        keep = keep & ~self.gold[self.votes.item]
        columns = (column[keep].tolist() for column in (self.votes.item, self.votes.reviewer, labels))
        return Ratings.from_records(zip(*columns, strict=True))

    @cached_property
    def blind(self) -> Ratings:
        return self._ratings(self.votes.blind_label, np.ones(len(self.votes.item), dtype=bool))

    @cached_property
    def around_discussion(self) -> tuple[Ratings, Ratings]:
        """Ratings before and after discussion, both of the finished items, so that they can be compared."""
        votes = self.votes
        finished = np.isin(self.items.status, [Status.DECIDED.value, Status.NO_MAJORITY.value])[votes.item]
        last = np.where(votes.final_label != "", votes.final_label, votes.blind_label)
        seated = votes.state == Seat.VOTED.value
        return self._ratings(votes.blind_label, finished), self._ratings(last, finished & seated)
