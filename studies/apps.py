import importlib
import pkgutil

from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "studies"

    def ready(self) -> None:
        from studies import stages
        from studies.playground import answering
        from studies.setup import presets
        from workers.errands import KINDS
        from workers.stages import PRESETS

        KINDS.update(answering.KINDS)
        PRESETS.update({name: each.steps for name, each in presets.PRESETS.items() if each.steps})
        for module in pkgutil.iter_modules(stages.__path__):
            importlib.import_module(f"{stages.__name__}.{module.name}")
