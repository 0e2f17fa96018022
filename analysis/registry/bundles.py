"""A reviewer's bundle: a model with its data, recipe and report in open formats, enough to rerun it anywhere."""

import io
import json
import zipfile
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from analysis.recipes.recipe import stored_recipe
from analysis.recipes.samples import Level, Roles, Samples
from instruments.readers.archives import member_bytes, opened
from lims.core.models import StoredFile, User
from lims.errors import InputError
from lims.sheets import read_table, write_csv

from .exchange import export_model
from .models import ModelVersion
from .printing import card_pdf
from .reproducing import Comparison, rerun
from .versions import run_of

FORMAT = "xylolab-bundle-1"
RECORD = "record.json"
README = """\
{name}, as exported from Xylolab.{simulated}

To rerun it from these files and compare, on any installation:

    xylolab reproduce THIS_FILE.zip

record.json     seed, software versions, figures, and the signal and digest of each dataset
recipe.json     every step with every setting
data/*.csv      one file for each role; a line is a spectrum or an average of scans, with its reference value,
                the numbers of its state, specimen, log, tree and site, and then one column for each wavelength in nm
report.json     every figure and prediction of the report
model.xylolab   the model: a zip of JSON and NumPy arrays
card.pdf        the model card
"""


def make_bundle(user: User, version: ModelVersion) -> tuple[bytes, str]:
    """Content and file name."""
    run = run_of(version)
    files: dict[str, str | bytes] = {"model.xylolab": export_model(user, version)[0]}
    described = {}
    for role, dataset in run.datasets.items():
        samples = dataset.samples()
        files[f"data/{role}.csv"] = _as_csv(samples, [row.code for row in dataset.content.rows])
        described[role] = {
            "digest": dataset.digest,
            "task": samples.task,
            "signal": samples.signal,
            "splices_nm": samples.splices_nm,
        }
    record = {"format": FORMAT, "model": str(version), "simulated": version.simulated, "seed": run.seed}
    files |= {
        "README.txt": README.format(name=version, simulated=" Its data are SIMULATED." * version.simulated),
        RECORD: _pretty(record | {"software": run.software, "figures": version.figures, "datasets": described}),
        "recipe.json": _pretty(run.recipe),
        "report.json": StoredFile.read(str(run.report_file_id)),
        "card.pdf": card_pdf(user, version)[0],
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue(), f"{version}-bundle.zip"


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _as_csv(samples: Samples, codes: list[str]) -> bytes:
    numbers = {"state": samples.states, **{f"{level}_number": units for level, units in samples.units.items()}}
    optional = {"reference": samples.y, "is_test": samples.marked_as_test}
    columns = {
        "scans": samples.scans,
        **numbers,
        **{name: cells for name, cells in optional.items() if cells is not None},
    }
    lines = zip(samples.X, codes, *(cells.tolist() for cells in columns.values()), strict=True)
    headers = ["specimen", *columns, *map(repr, samples.wavelengths_nm.tolist())]
    return write_csv(headers, ([*cells, *x.tolist()] for x, *cells in lines))


def _from_csv(content: bytes, name: str, described: dict[str, Any]) -> Samples:
    table = read_table(content, name, is_header=lambda cell: cell in ("specimen", "scans", "state"))
    column = {header: index for index, header in enumerate(table.headers)}
    bands = [index for header, index in column.items() if header[0].isdigit()]

    def numbers(header: str) -> np.ndarray:
        return table.matrix([column[header]])[:, 0]

    y = None
    if described["task"]:
        y = np.array(table.texts(column["reference"])) if described["task"] == "species" else numbers("reference")
    return Samples(
        X=np.ascontiguousarray(table.matrix(bands)),
        wavelengths_nm=np.array([float(table.headers[index]) for index in bands]),
        signal=described["signal"],
        y=y,
        states=numbers("state").astype(int),
        units={level: numbers(f"{level}_number").astype(int) for level in Level if f"{level}_number" in column},
        scans=numbers("scans").astype(int),
        marked_as_test=np.array([table.flag(row, column["is_test"]) for row in range(len(table))])
        if "is_test" in column
        else None,
        splices_nm=tuple(described["splices_nm"]),
    )


def reproduce_bundle(content: bytes, name: str) -> Comparison:
    """Needs nothing of the lab that made it."""
    try:
        with opened(content) as archive:
            files = {member.filename: member_bytes(archive, member) for member in archive.infolist()[:20]}
        record = json.loads(files[RECORD])
        if record["format"] != FORMAT:
            raise KeyError(record["format"])
        samples = {
            role: _from_csv(files[f"data/{role}.csv"], f"{role}.csv", facts)
            for role, facts in record["datasets"].items()
        }
        parts = (
            stored_recipe(files["recipe.json"]),
            Roles(**samples),
            int(record["seed"]),
            files["model.xylolab"],
            dict(record["figures"]),
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(_("%(file)s is not a reviewer's bundle, or it is incomplete.") % {"file": name}) from error
    return rerun(*parts)
