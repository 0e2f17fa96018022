import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from instruments.readers import Signal, Spectra, Unit, read_bytes
from instruments.readers.axis import unit_named
from instruments.readers.signals import signal_named
from lims.errors import InputError
from tests.readers import samples
from tests.readers.samples import NM, REFLECTANCE


@given(st.lists(st.integers(4000, 4030), min_size=2, max_size=40).filter(lambda axis: len(set(axis)) > 1))
def test_any_axis_comes_out_ascending_with_repeats_averaged(wavenumbers):
    values = np.arange(len(wavenumbers)) ** 2.0
    spectra = Spectra.build(wavenumbers, values)
    distinct = sorted(set(wavenumbers), reverse=True)
    assert spectra.wavelengths_nm.tolist() == [1e7 / wavenumber for wavenumber in distinct]
    assert_allclose(spectra.values[0], [values[np.equal(wavenumbers, one)].mean() for one in distinct])
    assert bool(spectra.notes) == (len(distinct) < len(wavenumbers))


@pytest.mark.parametrize(
    ("axis", "unit", "nm"),
    [([350, 2500], "nm", [350, 2500]), ([4000, 10000], "cm-1", [1000, 2500]), ([1.001, 2.5], "um", [1001, 2500])],
)
def test_the_unit_is_guessed_from_the_range(axis, unit, nm):
    spectra = Spectra.build(axis, [1, 2])
    assert (spectra.unit, spectra.unit_stated, spectra.wavelengths_nm.tolist()) == (unit, False, nm)


def test_pixel_numbers_are_no_wavelengths():
    with pytest.raises(InputError, match="from 0 to 511"):
        Spectra.build(np.arange(512), np.ones(512))


def test_zero_wavenumbers_are_dropped():
    assert Spectra.build([0, 2000, 4000], [1, 2, 3]).values.tolist() == [[3, 2]]


def test_the_user_overrides_a_guess_but_not_the_file():
    corrected = Spectra.build([1000, 2000], [1, 2]).confirmed(unit="cm-1", signal="kubelka_munk")
    assert (corrected.wavelengths_nm.tolist(), corrected.values.tolist()) == ([5000, 10000], [[2, 1]])
    assert (corrected.signal, corrected.signal_stated, corrected.unit_stated) == (Signal.KUBELKA_MUNK, True, True)
    stated = read_bytes(samples.asd(), "a").confirmed(unit="cm-1", signal="counts")
    assert_array_equal(stated.wavelengths_nm, NM)
    assert stated.signal == Signal.REFLECTANCE


@pytest.mark.parametrize(
    ("values", "signal"),
    [
        (REFLECTANCE, "reflectance"),
        (-np.log10(REFLECTANCE), "absorbance"),
        (REFLECTANCE * 100, "reflectance_pct"),
        (REFLECTANCE * 30000, "counts"),
        (np.gradient(REFLECTANCE), "unknown"),
    ],
)
def test_the_signal_is_guessed_from_size_and_bands(values, signal):
    spectra = Spectra.build(NM, values)
    assert (spectra.signal, spectra.signal_stated) == (signal, False)


def test_headings_state_units_and_signals():
    units = [unit_named(heading) for heading in ("1/CM", "波数", "Wavelength (nm)", "wl_um", "Spectrum")]
    assert units == [Unit.WAVENUMBER, Unit.WAVENUMBER, Unit.NANOMETRE, Unit.MICROMETRE, None]
    signals = [signal_named(heading, np.array([55.0])) for heading in ("Log(1/R)", "%T", "反射率", "Sample")]
    assert signals == ["absorbance", "transmittance_pct", "reflectance_pct", None]


@pytest.mark.parametrize(("file", "name"), [("day 1/L07_r1.asd", "L07_r1"), ("larch.003", "larch.003")])
def test_a_lone_spectrum_is_named_after_its_file(file, name):
    assert read_bytes(samples.asd(), file).names == (name,)


@pytest.mark.parametrize("kind", [*samples.BINARY, *samples.TEXT])
def test_metadata_is_plain_json(kind):
    facts = read_bytes(samples.sample(kind), "a").metadata[0].as_json()
    assert json.loads(json.dumps(facts, allow_nan=False)) == facts
