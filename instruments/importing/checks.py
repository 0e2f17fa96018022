"""The scan checks of an import, run among the instrument's earlier scans."""

import numpy as np
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from instruments import monitoring
from instruments.models import Axis, Spectrum
from instruments.models.spectra import FLOAT64
from instruments.quality import check_scans
from lims.records.lookup import in_chunks

from .plan import Entry, Plan

RECENT_SCANS = 200


def stored_axis(wavelengths_nm: np.ndarray) -> Axis | None:
    """The stored grid that this one is, but for the digits that an export may have lost."""
    alike = Axis.objects.annotate(size=Length("content")).filter(size=wavelengths_nm.size * FLOAT64.itemsize)
    return next(
        (axis for axis in alike.order_by("id") if np.allclose(axis.wavelengths_nm, wavelengths_nm, 1e-10, 0)), None
    )


def _earlier_scans(plan: Plan, entries: list[Entry], axis: Axis | None) -> list[tuple[int, str, str, bytes]]:
    """State, face, specimen and values of the same states' scans, and of the project's latest."""
    if not (axis and plan.instrument and plan.instrument.pk):
        return []
    sound = Spectrum.objects.filter(
        Spectrum.published,
        project=plan.ledger.project,
        instrument=plan.instrument,
        axis=axis,
        signal=entries[0].read.signal,
        exclusion_reason="",
        fault="",
    )
    keys = set(sound.order_by("-id").values_list("pk", flat=True)[:RECENT_SCANS])
    for chunk in in_chunks({entry.state.pk for entry in entries if entry.state and entry.state.pk}):
        keys.update(sound.filter(state__in=chunk).values_list("pk", flat=True))
    columns = ("state", "scan_point__face", "state__specimen__code", "content")
    rows = (
        Spectrum.objects.filter(pk__in=chunk).order_by("id").values_list(*columns) for chunk in in_chunks(sorted(keys))
    )
    return [row for chunk in rows for row in chunk]


def _check(plan: Plan, entries: list[Entry], axis: Axis | None) -> None:
    earlier = _earlier_scans(plan, entries, axis)
    codes = [row[2] for row in earlier] + [entry.known.specimen.code if entry.known else "" for entry in entries]
    findings = check_scans(
        np.array([np.frombuffer(row[3], FLOAT64) for row in earlier] + [entry.values for entry in entries]),
        entries[0].read.signal,
        specimens=[row[0] for row in earlier] + [e.state and (e.state.pk or -id(e.state)) for e in entries],
        faces=[row[1] or "" for row in earlier] + [entry.point.face if entry.point else "" for entry in entries],
        saturated=[False] * len(earlier) + [entry.metadata.saturated for entry in entries],
    )
    for finding in findings:
        if finding.row >= len(earlier):
            entry = entries[finding.row - len(earlier)]
            entry.fault, entry.resembles = finding.fault, "" if finding.other_row is None else codes[finding.other_row]


def _warn_about_instrument(plan: Plan, grids: list[tuple[Axis | None, str]]) -> None:
    instrument = plan.instrument
    if not (instrument and instrument.pk):
        return
    serials = {entry.metadata.serial_number for entry in plan.scans} - {"", instrument.serial_number}
    if serials and instrument.serial_number:
        plan.warnings.append(
            _("Some files come from serial number %(found)s, but %(instrument)s has %(recorded)s.")
            % {"found": ", ".join(sorted(serials)), "instrument": instrument, "recorded": instrument.serial_number}
        )
    earlier = Spectrum.objects.filter(Spectrum.published, instrument=instrument, project=plan.ledger.project)
    if any(not earlier.filter(axis=axis or 0, signal=signal).exists() for axis, signal in grids) and earlier.exists():
        plan.warnings.append(
            _("The grid or signal differs from that of %(instrument)s's earlier spectra. One dataset cannot hold both.")
            % {"instrument": instrument}
        )
    plan.warnings += monitoring.concerns(instrument)


def check(plan: Plan) -> None:
    groups = plan.by_grid(plan.scans)
    axes = [stored_axis(entries[0].read.wavelengths_nm) for entries in groups]
    for entries, axis in zip(groups, axes, strict=True):
        _check(plan, entries, axis)
    if len(groups) > 1:
        plan.warnings.append(
            _("These spectra have %(count)s different grids or signals. One dataset can hold only one of them.")
            % {"count": len(groups)}
        )
    if len({entry.metadata.serial_number for entry in plan.scans} - {""}) > 1:
        plan.warnings.append(_("The files have several serial numbers. Import each instrument's files on their own."))
    _warn_about_instrument(plan, [(axis, entries[0].read.signal) for axis, entries in zip(axes, groups, strict=True)])
