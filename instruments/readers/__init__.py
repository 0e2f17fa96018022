"""Read whatever a spectrometer wrote. One module a format; nothing here needs Django."""

from instruments.readers.axis import Unit
from instruments.readers.errors import UnreadableFile
from instruments.readers.formats import read, read_bytes
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra

__all__ = ["Metadata", "Signal", "Spectra", "Unit", "UnreadableFile", "read", "read_bytes"]
