"""Wavelength selection."""

from .cars import CARS
from .chain import SelectorChain
from .ga import GA
from .ivso import IVSO
from .pca import PCA
from .spa import SPA
from .uve import MCUVE, UVE
from .vcpa import VCPA

__all__ = ["CARS", "GA", "IVSO", "MCUVE", "PCA", "SPA", "UVE", "VCPA", "SelectorChain"]
