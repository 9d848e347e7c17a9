"""Django looks for models here. They are defined with their subjects."""

from studies.corpus import models as corpus  # noqa: F401
from studies.features import models as features  # noqa: F401
