import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.linear_model import Ridge

from analysis.chemometrics import MSC, dumps, load, loads, persistence, save
from analysis.chemometrics.fitted import archive as files
from lims.errors import InputError

from .support import mixtures

plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
leaves = plain | arrays.arrays(st.sampled_from(["f8", "f4", "i8", "?", "U3"]), arrays.array_shapes(min_side=0))
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=8,
)


def archive(content, members=(), version=2, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        file.writestr("model.json", json.dumps({"format": persistence.FORMAT, "version": version, "content": content}))
        for name, data in dict(members).items():
            file.writestr(name, data)
    return buffer.getvalue()


def npy(descr, shape, data=b""):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": descr, "fortran_order": False, "shape": shape})
    return buffer.getvalue() + data


def estimator(name="SNV", settings=(), learned=()):
    return {"estimator": name, "settings": dict(settings), "learned": dict(learned)}


@given(values)
def test_any_nesting_comes_back_the_same(value):
    assert repr(loads(dumps(value))) == repr(value)


def test_a_file_is_json_and_arrays_that_numpy_can_open(tmp_path):
    X = mixtures().X
    path = tmp_path / "模型.npz"
    save({"steps": [MSC().fit(X)]}, path)
    np.testing.assert_array_equal(load(path)["steps"][0].transform(X), MSC().fit_transform(X))
    with np.load(path, allow_pickle=False) as file:
        assert json.loads(file["model.json"])["content"]["dict"]["steps"][0]["estimator"] == "MSC"
        np.testing.assert_array_equal(file["0"], X.mean(axis=0))


def test_equal_models_give_equal_bytes():
    first = dumps(MSC().fit(mixtures().X))
    assert dumps(loads(first)) == dumps(MSC().fit(mixtures().X)) == first


def test_column_names_survive():
    table = pd.DataFrame(mixtures(points=3).X, columns=["900", "910", "920"])
    reloaded = loads(dumps(MSC().fit(table)))
    with pytest.raises(InputError, match="wavelengths of the calibration"):
        reloaded.transform(table[["920", "910", "900"]])


@pytest.mark.parametrize("value", [Ridge(), np.array([{}]), {1, 2}, type("MSC", (MSC,), {})()], ids=repr)
def test_foreign_objects_are_not_saved(value):
    with pytest.raises(TypeError, match="cannot be saved"):
        dumps(value)


BAD_FILES = {
    "empty": (b"", "not a Xylolab model"),
    "a table": (b"id,900,910\n", "not a Xylolab model"),
    "cut short": (dumps(np.arange(9))[:-30], "damaged"),
    "newer": (archive(None, version=3), "newer version"),
    "an unknown operation": (archive({"kind": "wavelet"}), "newer version"),
    "a version that never was": (archive(None, version=0), "damaged"),
    "a version that is no number": (archive(None, version="2"), "damaged"),
    "an unused array": (archive(None, {"0.npy": npy("<f8", (1,), bytes(8))}), "damaged"),
    "an array of padding": (archive({"array": "0.npy"}, {"0.npy": npy("<f8", (1 << 22,), bytes(1 << 25))}), "damaged"),
    "endless operations": (archive([{"kind": "tanh"}] * 6000), "damaged"),
    "another library's class": (archive(estimator("Ridge")), "does not have"),
    "a dotted path": (archive(estimator("pathlib.Path")), "does not have"),
    "a function of the package": (archive(estimator("save")), "does not have"),
    "an unknown setting": (archive(estimator(settings={"colour": 1})), "damaged"),
    "a replaced method": (archive(estimator(learned={"transform": 1})), "damaged"),
    "a special attribute": (archive(estimator(learned={"__class__": 1})), "damaged"),
    "a missing array": (archive({"array": "0.npy"}), "damaged"),
    "an object array": (archive({"array": "0.npy"}, {"0.npy": npy("|O", (1,), bytes(8))}), "damaged"),
    "a header that claims terabytes": (archive({"array": "0.npy"}, {"0.npy": npy("<f8", (10**12,))}), "damaged"),
    "endless empty rows": (archive({"array": "0.npy"}, {"0.npy": npy("<f8", (10**12, 0))}), "damaged"),
    "deep nesting": (archive(json.loads("[" * 99 + "]" * 99)), "damaged"),
    "unbounded compression": (archive(None, compression=zipfile.ZIP_BZIP2), "damaged"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_refused(name):
    content, message = BAD_FILES[name]
    with pytest.raises(InputError, match=message):
        loads(content)


def test_the_size_limit_applies_to_the_unpacked_size_and_to_saving(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 20)
    packed = archive({"array": "0.npy"}, {"0.npy": npy("<f8", (1 << 18,), bytes(1 << 21))})
    assert len(packed) < 10_000
    with pytest.raises(InputError, match="too large"):
        loads(packed)
    with pytest.raises(InputError, match="too large"):
        dumps(np.zeros(1 << 18))


def test_a_changed_byte_is_refused_or_harmless():
    good = dumps(MSC().fit(mixtures(points=4).X))
    for position in range(len(good)):
        changed = bytearray(good)
        changed[position] ^= 0x55
        try:
            reloaded = loads(bytes(changed))
        except InputError:
            continue
        assert dumps(reloaded) == good
