from studies.personas import material  # noqa: F401
