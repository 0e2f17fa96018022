from .instruments import Instrument, LogEntry, LogKind
from .spectra import Axis, ControlKind, ControlScan, SourceFile, Spectrum
from .uploads import Upload, UploadedFile

__all__ = [
    "Axis",
    "ControlKind",
    "ControlScan",
    "Instrument",
    "LogEntry",
    "LogKind",
    "SourceFile",
    "Spectrum",
    "Upload",
    "UploadedFile",
]
