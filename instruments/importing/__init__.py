"""From uploaded files to stored spectra: stage, preview, store, undo. Pages, the API and commands come here."""

from .choices import Choices, FileChoice, Kind, Purpose
from .controls import add_control_scans
from .preview import preview
from .staging import add_files, choose, discard, start_upload
from .storing import commit
from .terminal import ImportedTable, import_table
from .undoing import undo

__all__ = [
    "Choices",
    "FileChoice",
    "ImportedTable",
    "Kind",
    "Purpose",
    "add_control_scans",
    "add_files",
    "choose",
    "commit",
    "discard",
    "import_table",
    "preview",
    "start_upload",
    "undo",
]
