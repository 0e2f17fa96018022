"""Time a model's life through each interface, on simulated spectra in a throwaway lab.

python -m benchmarks.predictions [RECIPE...]    (default: pls auto)
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from analysis.recipes.model import FittedModel
from benchmarks.imports import write_table
from benchmarks.timing import wall_times
from instruments.readers import read
from tests.live import LiveLab

CALIBRATION_SPECIMENS = 150
BATCH_SPECIMENS = 1250


def show(label: str, task: Callable[[], object], repeats: int = 3) -> None:
    print(f"| {label} | {statistics.median(wall_times(task, repeats)):.3g} s |", flush=True)


def time_recipe(lab: LiveLab, recipe: str, table: Path, batch: Path) -> None:
    calibrate = partial(lab.command, "calibrate", table, "--target", "density", "--recipe", recipe)
    show(f"`calibrate --recipe {recipe}`, 1,200 scans", calibrate, repeats=1)
    version = lab.api("models/")["results"][0]
    name, url = f"{version['name']}@{version['number']}", f"models/{version['id']}/predict/"
    lab.command("export", name, exported := table.with_name(f"{recipe}.xylolab"))
    model, spectra = FittedModel.from_bytes(exported.read_bytes()), read(batch)
    one = json.dumps({"wavelengths_nm": spectra.wavelengths_nm.tolist(), "values": spectra.values[0].tolist()})
    files = {"files": (batch.name, batch.read_bytes())}

    show("API, one spectrum, stored", partial(lab.api, url, json.loads(one)), repeats=41)
    show("API, 10,000 as CSV, stored", partial(lab.request, url, "POST", files=files))
    show("`predict`, 10,000, stored", partial(lab.command, "predict", name, batch), repeats=1)
    show("`predict` with the exported file, 10,000", partial(lab.command, "predict", exported, batch), repeats=1)
    show("Python, one spectrum", partial(model.predict, spectra.values[0], spectra.wavelengths_nm), repeats=41)
    show("Python, 10,000", partial(model.predict, spectra.values, spectra.wavelengths_nm))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(LiveLab(Path(scratch))) as lab:
        table = write_table(Path(scratch, "calibration.csv"), CALIBRATION_SPECIMENS)
        batch = write_table(Path(scratch, "batch.csv"), BATCH_SPECIMENS)
        print("| Work | Time |\n|---|--:|")
        show("`--help`", partial(lab.command, "--help"))
        lab.start().add_administrator()
        for recipe in sys.argv[1:] or ("pls", "auto"):
            time_recipe(lab, recipe, table, batch)
        show("`verify`, after all that", partial(lab.command, "verify"), repeats=1)


if __name__ == "__main__":
    main()
