"""Simulated scans of a small batch, as files."""

import io
import zipfile

import numpy as np

from instruments import importing
from lims.core.history import acting
from lims.core.models import User
from lims.jobs.runner import run_here
from lims.records.models import ScanPoint, Specimen, State
from tests.readers.samples import NM, asd

CODES = [f"T1-{number:02d}" for number in range(1, 5)]
POINTS = {"R1": "radial", "R2": "radial", "T1": "tangential", "T2": "tangential"}


def reflectance(specimen, scan=0):
    of_specimen, of_scan = np.random.default_rng(specimen), np.random.default_rng([specimen, scan])
    depths = np.array([0.1, 0.3, 0.08]) * of_specimen.lognormal(0, 0.1, 3) * of_scan.lognormal(0, 0.02, 3)
    bands = np.exp(-(((NM - np.array([[1200], [1460], [1580]])) / 60) ** 2))
    return 0.7 - depths @ bands + of_scan.normal(0, 0.003) + of_scan.normal(0, 1e-4, len(NM))


def scan(specimen, number=0):
    return asd(reflectance(specimen, number) * 20000)


def white(seed=0, level=1.0):
    rng = np.random.default_rng(seed)
    return asd((level + rng.normal(0, 1e-3) + rng.normal(0, 1e-4, len(NM))) * 20000)


def batch_files(template="{code}_{point}.asd"):
    places = [(index, code, turn, point) for index, code in enumerate(CODES) for turn, point in enumerate(POINTS)]
    return {
        template.format(code=code, point=point, count=count): scan(index, turn)
        for count, (index, code, turn, point) in enumerate(places)
    }


def zipped(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


def table(header, rows):
    """Each row is its cells, then the arguments of its spectrum."""
    lines = [f"{cells},{','.join(map(repr, reflectance(*seeds).tolist()))}" for cells, *seeds in rows]
    return "\n".join([f"{header},{','.join(map(str, NM))}", *lines]).encode()


def cut_batch(project):
    with acting(User.console()):
        for code in CODES:
            specimen = Specimen.objects.create(project=project, code=code)
            State.objects.create(specimen=specimen)
            for point, face in POINTS.items():
                ScanPoint.objects.create(specimen=specimen, code=point, face=face)


def upload_of(user, project, files, **choices):
    choices = importing.Choices(**{"new_instrument": "LabSpec", **choices})
    return importing.start_upload(user, project, files.items(), choices)


def stored(user, project, files, **choices):
    upload = upload_of(user, project, files, **choices)
    if job := importing.commit(user, upload):
        run_here(job)
    upload.refresh_from_db()
    return upload
