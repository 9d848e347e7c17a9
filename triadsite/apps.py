from django.apps import AppConfig


class TriadsiteConfig(AppConfig):
    name = "triadsite"

    def ready(self) -> None:
        from triadsite.celery import app

        app.set_default()
