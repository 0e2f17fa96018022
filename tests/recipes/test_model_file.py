"""The contract of a model file: what it holds decides its answers, NumPy alone gives them, and the manual says how."""

import importlib
import io
import json
import os
import pkgutil
import re
import subprocess
import sys
import zipfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from analysis import chemometrics
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.plain import Plain
from analysis.chemometrics.fitted.program import BLOCK_ROWS, Program
from analysis.recipes.model import FittedModel

from .data import AXIS_NM, run, second_instrument, simulated

NEW = simulated(12, seed=1)
SLAVE = second_instrument(simulated(30))


@pytest.fixture(scope="module")
def automatic():
    def model(samples, **roles):
        return run(samples, "auto", split=None, n_folds=2, roles=roles).model

    return {
        "property": (model(simulated(30)), NEW),
        "species": (model(simulated(30, scans=2, species=3)), NEW),
        "transfer": (model(simulated(30), slave_standards=SLAVE.take(np.arange(10))), SLAVE),
    }


def test_changing_every_training_constant_leaves_a_saved_models_answers_alone(automatic, monkeypatch):
    def answers():
        return [
            FittedModel.from_bytes(model.to_bytes()).predict(new.X, new.wavelengths_nm)
            for model, new in automatic.values()
        ]

    def changed(value):
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return 1.1 * value if type(value) is float else value + 1 if type(value) is int else value

    before, names = answers(), set()
    for found in pkgutil.walk_packages(chemometrics.__path__, "analysis.chemometrics."):
        if re.search(r"\.(auto|trust|preprocessing)\b", found.name):
            module = importlib.import_module(found.name)
            for name in filter(str.isupper, list(vars(module))):
                monkeypatch.setattr(module, name, changed(getattr(module, name)))
                names.add(name)
    assert {"LENGTHS", "MOST_BANDS", "DISAGREEMENT_WEIGHT", "SHAPE_POINTS"} <= names
    assert answers() == before


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_command_predicts_with_a_file_and_loads_no_heavy_library(automatic, tmp_path, language):
    model = replace(automatic["property"][0], about={"unit": "MPa", "simulated": True})
    (tmp_path / "m.xylolab").write_bytes(model.to_bytes())
    rows = [["id", *AXIS_NM], *([f"S{number}", *row] for number, row in enumerate(NEW.X))]
    (tmp_path / "new.csv").write_text("\n".join(",".join(map(str, row)) for row in rows), encoding="utf-8")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "lims",
        "predict",
        tmp_path / "m.xylolab",
        tmp_path / "new.csv",
    ]
    environment = os.environ | {"XYLOLAB_LANGUAGE": language}
    done = subprocess.run([*command, "--json"], capture_output=True, encoding="utf-8", check=True, env=environment)

    printed = json.loads(done.stdout)
    assert [row["id"] for row in printed] == [row[0] for row in rows[1:]]
    assert [row["value"] for row in printed] == pytest.approx([each.value for each in model.predict(NEW.X, AXIS_NM)])
    assert ("simulated data" if language == "en" else "模拟") in done.stderr
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "numpy" in loaded
    assert not loaded & {"django", "sklearn", "scipy", "numba", "torch", "pandas", "pydantic"}


def test_the_manual_names_every_kind_and_field():
    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \|([^|]*)\|", manual, re.MULTILINE)
    documented = {kind: re.findall(r"`(\w+)`", names) for kind, names in rows if kind in Plain.kinds}
    assert documented == {name: [field.name for field in fields(kind)] for name, kind in Plain.kinds.items()}


def test_another_program_can_apply_a_file_from_the_manual():
    model = run(simulated(), "savitzky_golay", "snv", "cars", "pls").model
    archive = np.load(io.BytesIO(model.to_bytes()))
    content = json.loads(archive["model.json"])["content"]
    X = NEW.X
    for step in content["answer"]["estimate"]["operations"]:
        held = {name: archive[value["array"]] for name, value in step.items() if isinstance(value, dict)}
        match step["kind"]:
            case "band":
                windows = zip(held["starts"], held["weights"], strict=True)
                X = np.transpose([X[:, start : start + len(weights)] @ weights for start, weights in windows])
            case "snv":
                X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)
            case "columns":
                X = X[:, held["kept"]]
            case "linear":
                X = X @ held["weights"] + held["offset"]
    assert X[:, 0] == pytest.approx([each.value for each in model.predict(NEW.X, AXIS_NM)], rel=1e-10)
    assert all(member.compress_type == zipfile.ZIP_STORED for member in archive.zip.infolist())


def random_chain(rng, count, length, depth=0):
    """A chain for `count` columns, and how many it gives. Its branches often begin alike."""
    chain = []
    for kind in rng.integers(8 if depth < 2 else 6, size=length):
        outputs = int(rng.integers(1, 5))
        match kind:
            case 0:
                step = op.linear(rng.normal(size=(count, outputs)), rng.normal())
            case 1:
                step = op.columns(rng.integers(count, size=3), count)
            case 2:
                step = op.Scale(rng.normal(size=count), rng.normal(size=count) if outputs > 1 else None)
            case 3:
                step = op.Remove(rng.normal(size=(count, outputs)) / count, rng.random(outputs))
            case 4:
                width = min(outputs, count)
                step = op.Band(count, rng.integers(count - width + 1, size=40), rng.normal(size=(40, width)))
            case 5:
                step = op.Tanh()
            case 6:
                features = random_chain(rng, count, 2, depth + 1)[0]
                step = op.Kernel(features, rng.normal(size=(outputs, count)), rng.choice(["matern", "gaussian"]), 0.01)
            case _:
                start, width = random_chain(rng, count, rng.integers(3), depth + 1)
                ends = [random_chain(rng, width, rng.integers(3), depth + 1)[0] for _ in range(outputs)]
                step = op.Branches([[*map(replace, start), *end] for end in ends])
        chain.append(step)
        count = step(np.ones((1, count))).shape[1]
    return chain, count


@given(st.integers(0, 10_000), st.sampled_from([1, 5, 5 * BLOCK_ROWS + 3]))
def test_folding_sharing_and_blocks_change_no_answer(seed, rows):
    rng = np.random.default_rng(seed)
    chain, X = random_chain(rng, 9, 5)[0], rng.normal(size=(rows, 9))
    X.flags.writeable = False
    np.testing.assert_allclose(Program(chain)(X), op.through(chain, X), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(("method", "species"), [("pls", 0), ("plsda", 3)])
def test_a_file_has_the_same_bytes_on_any_number_of_threads(method, species):
    samples, files = simulated(130, scans=2, species=species, axis_nm=np.linspace(1000, 1700, 200)), set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            files.add(run(samples, "snv", method, n_folds=2).model.to_bytes())
    assert len(files) == 1
