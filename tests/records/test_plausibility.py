from decimal import Decimal

import numpy as np
import pytest

from lims.core.editing import save_record
from lims.errors import InputError
from lims.records.models import Property
from lims.records.plausibility import doubts
from lims.records.properties import property_for
from lims.records.values import OutsideValue, record_values

MOISTURE = Property(key="moisture_content", name="Moisture content", unit="%")
DENSITY = Property(key="density_air_dry", name="Air-dry density", unit="g/cm³")
LIGNIN = Property(key="lignin", name="Lignin", unit="%")


@pytest.mark.parametrize(
    ("measured", "values", "odd"),
    [
        (MOISTURE, [11.5, -5, 12.1, 1150, 0, 11.9, 13, 12.4], {1, 3}),
        (Property(key="mc", name="MC"), [-5, 12], {0}),
        (MOISTURE, [0.1, 0.135, 0.12], {0}),
        (MOISTURE, [0, 0, 0.2], set()),
        (DENSITY, [0.51, 466, 0.48], {1}),
        (Property(key="d", name="密度", unit="kg/m3"), [510, 0.466], {1}),
        (Property(key="sg", name="SG"), [0.51, 466, 0.48, 0.55], {1}),
        (LIGNIN, [27.1, 2.83, 29.4, 25.2, 281, 26.0], {1, 4}),
        (MOISTURE, [*[11, 12, 13] * 6, 85, 90, 120, 140], set()),
        (Property(key="change", name="Change", unit="%"), [-3, -1, 2, 0.5, -2], set()),
    ],
)
def test_a_value_lies_in_its_range_and_near_its_neighbours(measured, values, odd):
    assert set(doubts(None, measured, values)) == odd


def test_sound_samples_are_seldom_queried():
    rng, other = np.random.default_rng(0), Property(key="x", name="x")
    samples = [draw(size) for size in (10, 40, 400) for draw in [lambda n: rng.lognormal(0, 0.5, n)] * 50]
    samples += [rng.normal(100, 20, size) for size in (5, 10, 40, 400) for _each in range(50)]
    assert sum(bool(doubts(None, other, sample.tolist())) for sample in samples) <= 3


def test_the_projects_own_values_are_neighbours_too(states, editor, project):
    lignin = Property(key="lignin", name="Lignin", unit="%")
    save_record(editor, lignin)
    record_values(editor, [OutsideValue(state, lignin, Decimal(25 + state.pk % 5)) for state in states])
    assert set(doubts(project.pk, lignin, [2.7, 28])) == {0}
    assert len(doubts(project.pk, lignin, [0.27, 0.28, 0.26] * 5)) == 15


def test_a_column_finds_its_property_in_any_unit_that_converts():
    known = [DENSITY, LIGNIN]
    assert property_for("气干密度 (kg/m3)", known) == (DENSITY, Decimal("0.001"))
    assert property_for("LIGNIN", known) == property_for("Klason", known, "lignin") == (LIGNIN, 1)
    assert property_for("Lignin (mg/g)", known)[0].key == "Lignin"
    with pytest.raises(InputError, match="not in %"):
        property_for("Klason (mg/g)", known, "lignin")
