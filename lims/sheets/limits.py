"""The largest sheets that are read. Each is well above a lab's yearly output."""

from lims.errors import InputError
from lims.i18n import gettext as _

MEGABYTE = 2**20
MAX_FILE_BYTES = 1024 * MEGABYTE
MAX_UNPACKED_BYTES = 2048 * MEGABYTE
MAX_ROWS = 1_048_576
MAX_COLUMNS = 100_000
MAX_WORKBOOK_CELLS = 40_000_000


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            _("%(file)s holds more than %(limit)s MB. Split it into smaller files.")
            % {"file": name, "limit": limit // MEGABYTE}
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            _("%(file)s has more than %(rows)s rows or %(columns)s columns. Split it into smaller files.")
            % {"file": name, "rows": f"{MAX_ROWS:,}", "columns": f"{MAX_COLUMNS:,}"}
        )
