import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from instruments.readers import UnreadableFile, read

pytestmark = pytest.mark.reference


def test_real_files_give_the_values_on_which_other_readers_agree(reference_data):
    folder = reference_data / "formats"
    for name, expected in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        if "refuse" in expected:
            with pytest.raises(UnreadableFile, match=r"no absorption|Raman"):
                read(folder / name)
            continue
        spectra = read(folder / name)
        assert list(spectra.values.shape) == expected["shape"], name
        assert spectra.signal == expected.get("signal", spectra.signal), name
        if "splice_nm" in expected:
            assert list(spectra.metadata[0].splices_nm) == expected["splice_nm"], name
        for row, nm, value in expected["spots"]:
            column = np.abs(spectra.wavelengths_nm - nm).argmin()
            assert spectra.wavelengths_nm[column] == pytest.approx(nm, rel=5e-5), name
            assert spectra.values[row, column] == pytest.approx(value, rel=1e-4), name


@pytest.mark.parametrize(
    ("original", "export", "tolerance"),
    [
        ("asd/ribb00003.asd", "asd_text/ribb00003.asd.txt", 1e-9),
        ("opus/peach_juice.0", "opus_dpt/peach_juice.dpt", 1e-5),
        ("ocean_procspec/BB_PF21_4.ProcSpec", "ocean_text/BB_PF21_4.txt", 1e-3),
    ],
)
def test_binary_files_agree_with_the_vendors_own_exports(reference_data, original, export, tolerance):
    ours, theirs = (read(reference_data / "formats" / name) for name in (original, export))
    assert_allclose(ours.wavelengths_nm, theirs.wavelengths_nm, rtol=5e-5)
    assert_allclose(ours.values, theirs.values, atol=tolerance)


@pytest.mark.parametrize("name", ["poplar/asd_labspec4.csv", "poplar/phazir.csv", "corn/m5.csv", "leaves/nir_data.csv"])
def test_measured_absorbance_is_guessed_as_such(reference_data, name):
    assert read(reference_data / "data" / name).signal == "absorbance"
