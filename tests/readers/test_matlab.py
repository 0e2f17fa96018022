from io import BytesIO
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from instruments.readers import Signal, UnreadableFile, matlab_variables, read_bytes
from instruments.readers.matlab import write_mat
from tests.readers.samples import NM, REFLECTANCE, mat

X = REFLECTANCE * np.array([[1], [0.5], [0.25]])


def read(data):
    return read_bytes(data, "set.mat")


def cells(*items, shape=(-1, 1)):
    array = np.empty(len(items), dtype=object)
    for number, item in enumerate(items):
        array[number] = item
    return array.reshape(shape)


def version_7_3(fill):
    stream = BytesIO()
    with h5py.File(stream, "w", userblock_size=512) as file:
        fill(file)
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + stream.getvalue()[128:]


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("matrix", [X, X.T])
def test_a_matrix_either_way_round_with_its_names_and_reference_values(compress, matrix):
    spectra = read(mat(compress, spec=matrix, wavelength=NM, density=[0.5, np.nan, 0.7], ids=["007", "1-2", "A30"]))
    assert_array_equal(spectra.values, X)
    assert_array_equal(spectra.wavelengths_nm, NM)
    assert spectra.names == ("007", "1-2", "A30")
    assert spectra.columns["density"] == ["0.5", "", "0.7"]


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_an_axis_in_the_first_row_or_column(turn):
    assert_array_equal(read(mat(data=turn(np.vstack([NM, X])))).values, X)


def test_a_data_set_object_of_the_pls_toolbox():
    fields = {"data": X, "axisscale": cells([], NM), "include": cells([1, 2, 3], np.arange(1, len(NM) + 1))}
    assert_array_equal(read(mat(m5=fields)).values, X)


def test_wavelengths_as_text_from_the_unscrambler():
    assert_array_equal(read(mat(set=X, VarLabels0=[f"{nm:g}" for nm in NM])).wavelengths_nm, NM)


def test_several_matrices_are_all_read_and_told_apart():
    spectra = read(mat(Xcal=X, Xtest=X[:2], wl=NM))
    assert spectra.columns["variable"] == ["Xcal"] * 3 + ["Xtest"] * 2
    assert "Xcal, Xtest" in spectra.notes[0]


def test_a_matrix_may_be_named_like_an_axis():
    assert_array_equal(read(mat(wave_data=X, wavelength=NM, wavenumber=1e7 / NM)).values, X)


def test_rising_specimen_numbers_are_not_the_axis():
    spectra = read(mat(X=np.tile(REFLECTANCE, (100, 1)), number=np.arange(1001, 1101), wl=NM))
    assert_array_equal(spectra.wavelengths_nm, NM)


def test_a_matrix_without_wavelengths_gets_the_remedy():
    with pytest.raises(UnreadableFile, match=r"set\.mat.*'wavelengths'"):
        read(mat(X=X))


def test_an_export_reads_in_scipy_and_imports_again():
    labels = {"树种": ["落叶松", "", "杉木"], "tree": ["01", "01", "02"]}
    content = write_mat(NM, X, Signal.KUBELKA_MUNK, ["007", "试样2", "c"], labels, {"MOE (GPa)": [10.5, None, 12]})
    loaded = scipy.io.loadmat(BytesIO(content))
    assert_array_equal(loaded["X"], X)
    assert_array_equal(loaded["Y"], [[10.5], [np.nan], [12]])
    spectra = read(content)
    assert_array_equal(spectra.values, X)
    assert (spectra.signal, spectra.signal_stated, spectra.unit_stated) == (Signal.KUBELKA_MUNK, True, True)
    assert spectra.names == ("007", "试样2", "c")
    assert spectra.columns == labels | {"MOE (GPa)": ["10.5", "", "12"]}


@pytest.mark.parametrize("count", [1, len(NM)])
def test_an_export_of_one_spectrum_or_a_square_matrix_imports_again(count):
    values = REFLECTANCE * np.linspace(1, 2, count)[:, None]
    names = [f"s{number}" for number in range(count)]
    spectra = read(write_mat(NM, values, "absorbance", names, properties={"a": [1.0] * count, "b": [2.0] * count}))
    assert_array_equal(spectra.values, values)
    assert spectra.columns["b"] == ["2"] * count


def test_version_7_3():
    def fill(file):
        file["X"], file["wl"] = X.T, NM[:, None]
        for number, name in enumerate("甲乙丙"):
            file.create_dataset(f"#refs#/{number}", data=[[ord(name)]], dtype="u2").attrs["MATLAB_class"] = np.bytes_(
                "char"
            )
        file.create_dataset("names", data=[[cell.ref for cell in file["#refs#"].values()]], dtype=h5py.ref_dtype)

    spectra = read(version_7_3(fill))
    assert_array_equal(spectra.values, X)
    assert spectra.names == ("甲", "乙", "丙")


def test_version_7_3_never_reads_other_files(tmp_path):
    (tmp_path / "other").write_bytes(X.tobytes())

    def fill(file):
        file["wl"] = NM[:, None]
        file.create_dataset("X", X.shape, "f8", external=[(str(tmp_path / "other"), 0, X.nbytes)])

    with pytest.raises(UnreadableFile, match="No matrix"):
        read(version_7_3(fill))


def test_unpacking_is_limited(monkeypatch):
    monkeypatch.setattr(matlab_variables, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(UnreadableFile, match="limit of 1 MB"):
        read(mat(True, X=np.zeros((3000, len(NM))), wl=NM))


def test_files_that_matlab_itself_wrote_agree_with_scipy():
    folder = Path(scipy.io.__file__).parent / "matlab/tests/data"
    paths = [path for path in sorted(folder.glob("test*_[67].*.mat")) if "hdf5" not in path.name]
    if not paths:
        pytest.skip("This build of SciPy has no test files")
    for path in paths:
        found = matlab_variables.variables(path.read_bytes())
        for name, value in scipy.io.loadmat(path).items():
            if type(value) is np.ndarray and value.size and not name.startswith("__") and value.dtype.kind in "iufU":
                assert_array_equal(found[name], np.char.strip(value) if value.dtype.kind == "U" else value)
