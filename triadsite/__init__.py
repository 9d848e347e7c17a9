"""Settings, root URLs, the Celery app, and the serve and demo commands."""
