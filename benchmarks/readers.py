"""Time the readers beside other libraries, and on large inputs.

python -m benchmarks.readers    (real files need XYLOLAB_REFERENCE_DATA; a peer that is not installed is left out)
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from instruments.readers import read, read_bytes
from instruments.readers.archives import unpack
from instruments.readers.matlab import write_mat
from tests.instruments.readers.sheets import simulated
from tests.readers import samples

Peer = tuple[str, Callable[[ModuleType, Path], Any]]

OMNIBUS: Peer = "nirs4all_formats", lambda module, path: module.open_recordset(str(path))
JCAMP: Peer = "jcamp", lambda module, path: module.readfile(str(path))
OWN_PEERS: dict[str, Peer | None] = {
    "asd/v7sample00003.asd": ("pyASDReader", lambda module, path: module.ASDFile(str(path)).reflectance),
    "opus/MMP_2107_Test1.001": ("brukeropus", lambda module, path: module.read_opus(path).a.y),
    "spc/nir.spc": ("spc_io", lambda module, path: module.SPC.from_bytes_io(BytesIO(path.read_bytes()))),
    "spa/sample1.spa": None,
    "foss/VALK10.NIR": ("wai.spectralio.nir", lambda module, path: module.Reader().read(str(path))),
    "jcamp/BRUKER1.JCM": JCAMP,
    "jcamp/LABCALC.DX": JCAMP,
    "ocean_procspec/BB_PF21_4.ProcSpec": None,
    "ocean_text/OOusb4000.txt": None,
    "asd_text/asd-Rfr-soil.tsv": None,
    "nirscan/glucose_01.csv": None,
}


def best_seconds(task: Callable[[], Any], repeats: int = 9) -> float:
    times = []
    for _repeat in range(repeats):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_time(peer: Peer | None, path: Path) -> str:
    if peer is None:
        return ""
    try:
        return f"{1000 * best_seconds(partial(peer[1], import_module(peer[0]), path)):.2f}"
    except ImportError:
        return "not installed"
    except Exception:
        return "fails"


def compare_on_real_files(folder: Path) -> None:
    print("| file | Xylolab, ms | nirs4all-formats, ms | the format's own library, ms |\n|---|---|---|---|")
    for name, peer in OWN_PEERS.items():
        path = folder / name
        ours = 1000 * best_seconds(partial(read, path))
        own = f"{peer_time(peer, path)} ({peer[0]})" if peer else ""
        print(f"| {name} | {ours:.2f} | {peer_time(OMNIBUS, path)} | {own} |")


def read_archive(archive: bytes) -> None:
    for path, content in unpack(archive, "scans.zip"):
        read_bytes(content, path)


def time_large_inputs() -> None:
    rng = np.random.default_rng(0)
    scan = samples.asd(rng.uniform(5000, 15000, 2151), rng.uniform(18000, 22000, 2151))
    for count in (1200, 12_000):
        archive = samples.zipped({f"{number}.asd": scan for number in range(count)})
        print(f"zip of {count:,} simulated ASD files: {best_seconds(partial(read_archive, archive), 2):.2f} s")

    values = rng.uniform(0, 1, (16_000, 512))
    write = partial(write_mat, np.linspace(900, 1700, 512), values, "absorbance", [f"S{n}" for n in range(len(values))])
    content = write()
    print(
        f".mat of 16,000 × 512 with names: written in {best_seconds(write, 2):.2f} s, "
        f"read in {best_seconds(lambda: read_bytes(content, 'set.mat'), 2):.2f} s "
        f"(scipy.io.loadmat: {best_seconds(lambda: loadmat(BytesIO(content)), 2):.2f} s)"
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "scan.asd")
        path.write_bytes(scan)
        command = [sys.executable, "-c", "from lims.cli import main; main()", "inspect", str(path)]
        seconds = best_seconds(lambda: subprocess.run(command, capture_output=True, check=True), 3)
    print(f"xylolab inspect, from start to exit: {seconds:.2f} s")


def time_a_large_table() -> None:
    nm = np.linspace(900, 1700, 512).round(2)
    table = pd.DataFrame(simulated(16_000, nm), columns=nm)
    table.insert(0, "specimen", [f"S{number // 8:04}x" for number in range(len(table))])
    content = table.to_csv(index=False).encode()
    print(
        f"CSV of 16,000 × 512 simulated spectra: {best_seconds(lambda: read_bytes(content, 'set.csv'), 3):.2f} s "
        f"(pandas.read_csv: {best_seconds(lambda: pd.read_csv(BytesIO(content)), 3):.2f} s)"
    )


if __name__ == "__main__":
    if reference_data := os.environ.get("XYLOLAB_REFERENCE_DATA"):
        compare_on_real_files(Path(reference_data, "formats"))
    time_large_inputs()
    time_a_large_table()
