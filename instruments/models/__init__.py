from .instruments import Instrument
from .spectra import Axis, SourceFile, Spectrum

__all__ = ["Axis", "Instrument", "SourceFile", "Spectrum"]
