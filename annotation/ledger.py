"""Rows that are only ever added."""

from typing import Any, NoReturn

from django.db import IntegrityError, models


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise IntegrityError("The review history is append-only: a change is a new row.")


class LedgerQuerySet(models.QuerySet[Any]):
    update = delete = bulk_update = _refuse


class Ledger(models.Model):
    objects = LedgerQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse()
        kwargs["force_insert"] = True  # or a new object with an old key would overwrite that row
        super().save(*args, **kwargs)

    delete = _refuse
