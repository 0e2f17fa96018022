"""What people add to or leave out of a table of spectra: rows of means, codes written once, numbered repeats."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from instruments.planning.names import Codes, Named, Pattern, suggest_pattern
from instruments.planning.roles import Role, guess_roles, role_named
from instruments.readers.spectra import Spectra
from instruments.readers.table.rows import by_distinct_name, spectrum_names
from lims.i18n import gettext as _
from lims.sheets.headers import SUMMARY_LABEL
from lims.sheets.numbers import is_missing

_MEAN = re.compile(
    r"(?:(?:.+[-_ (])?(?:mean|avg|average)(?: spectrum)?|.*(?:平均值?|均值|平均光谱))[)）]?", re.IGNORECASE
)
_REPEAT = re.compile(r"(.+?)(?:[-_ .#(（]+[a-z]{0,4}\d{0,5}|(?<=\d)[a-z]\d?)[)）]?(?:\.[a-z]{3}){0,2}", re.IGNORECASE)
_WRITTEN_ONCE = (Role.SPECIMEN, Role.TREE, Role.SITE, Role.SPECIES, Role.FACE, Role.SPLIT)


def noted(spectra: Spectra, note: str) -> Spectra:
    return replace(spectra, notes=(*spectra.notes, note))


def _without_summaries(spectra: Spectra) -> Spectra:
    """A mean beside its scans would count as one more specimen, made of the others."""
    means = set(filter(_MEAN.fullmatch, set(spectra.names)))
    # Without a mean beside it, SD or MAX is as likely a code.
    labels = means and means | set(filter(SUMMARY_LABEL.fullmatch, set(spectra.names)))
    kept = [row for row, name in enumerate(spectra.names) if name not in labels]
    if not means or len(kept) < len(spectra) / 2:
        return spectra
    note = _("Spectra worked out from the others were left out: %(count)s, such as “%(name)s”.")
    return noted(spectra.rows(kept), note % {"count": len(spectra) - len(kept), "name": min(means)})


def _is_written_once(cells: Sequence[str]) -> bool:
    """Whether nearly every entry heads a run of empty cells. A few empty cells are omissions instead."""
    followers = [below for cell, below in pairwise([*cells, "end"]) if cell]
    return bool(cells[0]) and len(followers) > 1 and followers.count("") > 0.7 * len(followers)


def _filled_down(spectra: Spectra) -> Spectra:
    for name, cells in spectra.columns.items():
        if role_named(name) in _WRITTEN_ONCE and _is_written_once(cells):
            filled: list[str] = list(accumulate(cells, lambda last, cell: cell or last, initial=""))[1:]
            columns = {**spectra.columns, name: filled}
            note = _("An empty cell of “%(column)s” takes the entry before it.") % {"column": name}
            spectra = noted(replace(spectra, columns=columns, names=tuple(spectrum_names(columns))), note)
    return spectra


def read_scan_names(names: Sequence[str], codes: Codes) -> list[Named | None]:
    """The specimen, face and point in names such as T1-03_R2. None where the specimen is not among the codes."""
    # The added extension keeps the end of a name such as T1.2 from being taken for one.
    files = [re.sub(r"(?<=\.asd)\.\w+$", "", name) + ".txt" for name in names]
    pattern = Pattern(suggest_pattern(files, codes))
    found = (pattern.read(file, codes) for file in files)
    return [named if named and codes.find(named.specimen) else None for named in found]


def with_specimens(spectra: Spectra, places: Sequence[Named]) -> Spectra:
    """Put columns for what the names of the scans say before the table's own, so that they win the roles."""
    held = set(map(role_named, spectra.columns)) - {Role.SPECIMEN}
    said = {
        Role.SPECIMEN: [place.specimen for place in places],
        Role.FACE: [place.face for place in places],
        Role.POINT: ["" if place.point is None else str(place.point) for place in places],
    }
    added = [(role.value, cells) for role, cells in said.items() if role not in held]
    own = [("scan" if name == Role.SPECIMEN else name, cells) for name, cells in spectra.columns.items()]
    return replace(spectra, columns=by_distinct_name(added + own))


def _with_repeats_gathered(spectra: Spectra) -> Spectra:
    """A1-1, A1-2 and A1-3 with one reference value are scans of A1. As three specimens they would flatter a model."""
    names = spectra.names
    if len(set(names)) < 0.9 * len(names) or not all(parts := [_REPEAT.fullmatch(name) for name in names]):
        return spectra
    stems = [part[1] for part in parts if part]
    if not 4 <= len(set(stems)) <= 0.6 * len(stems):
        return spectra
    references = [spectra.columns[c] for c, role in guess_roles(spectra.columns).items() if role is Role.REFERENCE]
    values = defaultdict(set)
    for stem, *cells in zip(stems, *references, strict=True):
        if not all(map(is_missing, cells)):
            values[stem].add(tuple(cells))
    # Values that most specimens share, such as a grade, prove nothing.
    if any(len(found) > 1 for found in values.values()) or len(set().union(*values.values())) <= len(set(stems)) / 2:
        return spectra
    places = [
        named if named and named.specimen == stem else Named(stem)
        for stem, named in zip(stems, read_scan_names(names, Codes(stems)), strict=True)
    ]
    note = _("Names such as “%(name)s” share their reference values, so they are taken for scans of “%(specimen)s”.")
    return noted(with_specimens(spectra, places), note % {"name": names[0], "specimen": stems[0]})


def tidied(spectra: Spectra) -> Spectra:
    return _with_repeats_gathered(_filled_down(_without_summaries(spectra))) if spectra.columns else spectra
