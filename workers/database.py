"""Rides out a database that is restarting."""

import logging

from django.db import InterfaceError, OperationalError, connection

from workers.attempt import Interrupted, shutting_down

OUTAGE = (OperationalError, InterfaceError)
logger = logging.getLogger(__name__)


def reachable() -> bool:
    """A connection that has broken is dropped, so that the next call makes a new one."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except OUTAGE:
        connection.close()
        return False
    return True


def wait_for_database() -> None:
    if not reachable() and not reachable():
        logger.warning("The database can't be reached. This worker waits for it.")
        while not reachable():
            if shutting_down.wait(0.5):
                raise Interrupted
