"""What a model says about itself. It travels inside the exported file, so it holds nothing about single specimens."""

from pydantic import BaseModel, ConfigDict, Field

from analysis.recipes.report import Evaluation, Importance, Note, Scores, Spectra
from analysis.recipes.samples import Level, Task


class Card(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False, str_max_length=2000)

    name: str = ""
    task: Task
    target: str = Field(max_length=200)
    unit: str = Field(max_length=30)
    property_key: str
    at_12: bool
    simulated: bool

    instrument: str
    serial_number: str
    signal: str
    grid: tuple[float, float, int]
    scans: int
    species: list[str]
    faces: list[str]
    moisture_pct: tuple[float, float] | None
    value_range: tuple[float, float] | None

    method: str
    seed: int
    holdout_level: Level
    n_calibration: int
    n_test: int
    scores: Evaluation
    leave_one_tree_out: Scores | None
    notes: list[Note]

    mean_spectrum: Spectra
    n_bands: int
    selected_nm: list[float] | None
    importance: Importance | None

    dataset_digests: dict[str, str]
    software: dict[str, str]
