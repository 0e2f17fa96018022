"""What goes wrong while a file is read."""

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets.account import Account


class UnreadableFile(InputError):
    """A file that holds no usable spectra. The message names the file."""

    # Of a table that the user's choices could make readable: its parts, and the question to answer.
    account: Account | None = None

    @classmethod
    def because(cls, name: str, reason: object) -> "UnreadableFile":
        return cls(_("%(name)s: %(reason)s") % {"name": name, "reason": reason})


class FormatError(InputError):
    """Why some bytes cannot be read. Parsers raise it; `read_bytes` adds the name of the file."""


def cut_short() -> FormatError:
    return FormatError(_("The file is cut short or damaged. Copy it again from the instrument's computer."))


def not_wavelengths() -> FormatError:
    return FormatError(
        _(
            "The file holds no absorption or reflectance spectrum: its axis is neither wavelengths nor wavenumbers. "
            "It may be an interferogram or a chromatogram."
        )
    )


def raman() -> FormatError:
    return FormatError(_("The file holds a Raman spectrum. Only absorption and reflectance spectra can be imported."))


def mixed_spectra() -> FormatError:
    return FormatError(_("The spectra in the file differ in their axis or signal. Save each kind in its own file."))


def half_a_library() -> FormatError:
    return FormatError(
        _("An ENVI spectral library is two files of one name, .sli and .hdr. Give both together, or a zip of them.")
    )
