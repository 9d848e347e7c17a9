import importlib
import pkgutil

from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "studies"

    def ready(self) -> None:
        from studies import paper, stages
        from studies.personas.paper import MODELS
        from workers.stages import PRESETS

        PRESETS.update({each.preset: each.params for each in MODELS})
        PRESETS["paper"] |= paper.PRESET
        for module in pkgutil.iter_modules(stages.__path__):
            importlib.import_module(f"{stages.__name__}.{module.name}")
