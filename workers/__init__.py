"""Runs and their shards on Celery: claim, heartbeat, retry, cancel and progress. It knows no science."""
