"""Working out what an upload would store, without storing anything."""

from collections import Counter
from itertools import chain, count

from django.db.models import Max, Min, QuerySet
from django.utils.translation import gettext as _

from instruments.models import Axis, Instrument, Spectrum, Upload
from instruments.readers import Spectra, UnreadableFile
from instruments.readers.errors import FormatError
from lims import progress
from lims.core.models import ImportBatch
from lims.errors import InputError

from .checks import check
from .choices import Choices, Kind
from .files import has_own_names, plan_files
from .ledger import Ledger
from .plan import Outcome, Plan
from .reading import ReadFile, read_files
from .tables import plan_table


def may_be_table(files: list[ReadFile]) -> bool:
    spectra = files[0].spectra if len(files) == 1 else None
    return bool(spectra and (spectra.columns or spectra.source_rows or has_own_names(files[0])))


def confirmed_files(files: list[ReadFile], choices: Choices) -> list[tuple[ReadFile, Spectra | None]]:
    """One guess of the signal serves all files, since a faulty scan would mislead a guess of its own."""
    in_unit: list[tuple[ReadFile, Spectra | None]] = []
    for file in files:
        try:
            in_unit.append((file, file.spectra and file.spectra.confirmed(unit=choices.unit)))
        except FormatError as error:
            raise UnreadableFile.because(file.path, error) from error
    guesses = Counter(spectra.signal for _file, spectra in in_unit if spectra and not spectra.signal_stated)
    if guesses and not choices.signal:
        choices.signal = guesses.most_common(1)[0][0].value
    return [(file, spectra and spectra.confirmed(signal=choices.signal)) for file, spectra in in_unit]


def _candidates(spectra: Spectra) -> QuerySet[Instrument]:
    """The instruments that may have written a file whose serial number, if it has one, is not recorded."""
    return Instrument.objects.filter(
        simulated=False, **({"serial_number": ""} if spectra.metadata[0].serial_number else {})
    )


def _recognised(upload: Upload, spectra: Spectra) -> Instrument | None:
    """By its serial number; else the project's only instrument with this grid; else the lab's only, unused one."""
    serial = spectra.metadata[0].serial_number
    if serial and (found := Instrument.objects.filter(serial_number=serial).first()):
        return found
    candidates = _candidates(spectra)
    same_grid = Spectrum.objects.filter(project=upload.project, axis=Axis.stored(spectra.wavelengths_nm) or 0)
    if len(alike := candidates.filter(pk__in=same_grid.values("instrument"))[:2]) == 1:
        return alike[0]
    return only[0] if len(only := candidates[:2]) == 1 and not only[0].spectra.exists() else None


def _proposed_name(spectra: Spectra) -> str:
    """One that no instrument has, so that accepting it never mixes two instruments' spectra."""
    stated, nm = spectra.metadata[0], spectra.wavelengths_nm
    by_range = _("Spectrometer %(first).0f–%(last).0f nm") % {"first": nm[0], "last": nm[-1]}
    stem = f"{stated.instrument_model} {stated.serial_number}".strip()[:90] or by_range
    names = chain([stem], (f"{stem} ({number})" for number in count(2)))
    return next(name for name in names if not Instrument.objects.filter(name__iexact=name).exists())


def _instrument(upload: Upload, choices: Choices, readable: list[Spectra]) -> Instrument | None:
    if choices.instrument:
        return Instrument.objects.filter(pk=choices.instrument).first()
    if not readable:
        return None
    if not choices.new_instrument:
        if choices.instrument is None and ((found := _recognised(upload, readable[0])) or _candidates(readable[0])):
            return found
        choices.new_instrument = _proposed_name(readable[0])
    stated, nm = readable[0].metadata[0], readable[0].wavelengths_nm
    return Instrument.objects.filter(name__iexact=choices.new_instrument).first() or Instrument(
        name=choices.new_instrument[:100],
        model_name=stated.instrument_model[:100],
        serial_number=stated.serial_number[:100],
        first_nm=round(float(nm[0]), 1),
        last_nm=round(float(nm[-1]), 1),
    )


def _fill(plan: Plan, upload: Upload) -> None:
    choices, files = plan.choices, plan.files
    readable = [file.spectra for file in files if file.spectra]
    choices.kind = (choices.kind or Kind.TABLE.value) if may_be_table(files) else Kind.FILES.value
    if choices.exclude_faulty is None:
        # A table has usually been cleaned, and may hold treated spectra that the checks cannot judge.
        choices.exclude_faulty = choices.kind == Kind.FILES
    plan.instrument = _instrument(upload, choices, readable)
    if plan.instrument and plan.instrument.pk:
        choices.instrument, choices.new_instrument = plan.instrument.pk, ""
    if readable and not plan.instrument:
        plan.errors.append(_("Choose the instrument, or name a new one."))
    plan.notes += list(dict.fromkeys(note for spectra in readable for note in spectra.notes))[:10]
    confirmed = confirmed_files(files, choices)
    if choices.kind == Kind.TABLE and (table := confirmed[0][1]):
        plan_table(plan, files[0], table)
    else:
        plan_files(plan, confirmed)


def _last_seen(upload: Upload) -> int:
    """Rows that another import is still writing may be published before this one is."""
    batches = ImportBatch.objects.filter(project=upload.project, is_published=False)
    hidden = Spectrum.objects.filter(import_batch__in=batches).aggregate(first=Min("id"))["first"]
    return hidden - 1 if hidden else Spectrum.objects.aggregate(last=Max("id"))["last"] or 0


def preview(upload: Upload) -> Plan:
    """Never raises for bad input: that is in the plan's `errors`, beside whatever could be worked out."""
    plan = Plan(Choices.from_json(upload.choices), Ledger(upload.project), _last_seen(upload))
    with progress.stage(0, 0.7, _("Reading the files")):
        plan.files = read_files(upload)
    try:
        with progress.stage(0.7, 1, _("Checking the scans")):
            _fill(plan, upload)
            check(plan)
    except InputError as error:
        plan.errors.insert(0, str(error))
        for entry in plan.scans:
            if entry.state is None:
                entry.outcome = Outcome.UNMATCHED
    return plan
