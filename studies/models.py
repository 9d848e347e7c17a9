"""Django looks for models here. They are defined with their subjects."""

from studies.corpus import models as corpus  # noqa: F401
from studies.evaluation import models as evaluation  # noqa: F401
from studies.features import models as features  # noqa: F401
from studies.imports import models as imports  # noqa: F401
from studies.llm import models as llm  # noqa: F401
from studies.personas import models as personas  # noqa: F401
from studies.profiles import models as profiles  # noqa: F401
from studies.releases import models as releases  # noqa: F401
