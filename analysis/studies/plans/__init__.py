"""What a study runs: its settings, and the templates that turn them into recipes."""

from .custom import CUSTOM
from .design import Arm, Design, NamedRecipe, Phase, Template
from .screening import SCREENING
from .selectors import SELECTORS
from .species import SPECIES
from .transfer import TRANSFER

TEMPLATES = {template.key: template for template in (SELECTORS, TRANSFER, SCREENING, SPECIES, CUSTOM)}

__all__ = ["TEMPLATES", "Arm", "Design", "NamedRecipe", "Phase", "Template"]
