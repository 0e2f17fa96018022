import numpy as np
import pytest

from analysis.chemometrics import (
    DS,
    GFKSVR,
    MSC,
    PDS,
    PLS,
    SNV,
    SWCSS,
    Absorbance,
    SavitzkyGolay,
    SlopeBias,
    TransferChain,
    dumps,
    loads,
)
from analysis.chemometrics.transfer.standards import Kinship
from lims.errors import InputError

from .support import assert_golden, mixtures

SLAVE_AXIS = np.linspace(1030, 1800, 41)
CHAINS = {
    "slope/bias": TransferChain(adjustment=SlopeBias()),
    "DS-PLS": TransferChain(correction=DS()),
    "PDS-PLS": TransferChain([SavitzkyGolay(5)], PDS(3, 3)),
    "PDS-SWCSS-PLS-slope/bias": TransferChain([], PDS(3, 3), SWCSS(), adjustment=SlopeBias()),
    "PDS-GFK-SVR": TransferChain(correction=PDS(3, 3), model=GFKSVR(4)),
    "PDS-SWCSS-GFK-SVR": TransferChain([SavitzkyGolay(5)], PDS(3, 3), SWCSS(), GFKSVR()),
    "DS-SWCSS-GFK-SVR": TransferChain([], DS(), SWCSS(threshold=0.85), GFKSVR(4)),
}


def on_slave(data):
    """Another range and grid, a shifted axis, and its own gain and baseline."""
    shifted = np.array([np.interp(SLAVE_AXIS + 6, data.wavelengths, spectrum) for spectrum in data.X])
    return 0.6 * shifted + np.linspace(0.1, 0.4, 41) + np.random.default_rng(5).normal(0, 0.001, shifted.shape)


def fit(chain, data, count=15, **more):
    standards = {"master_standards": data.X[:count], "slave_standards": on_slave(data)[:count]}
    return chain.fit(data.X, data.y, data.groups, data.wavelengths, slave_wavelengths=SLAVE_AXIS, **standards | more)


@pytest.mark.parametrize("name", CHAINS)
def test_each_chain_carries_the_model_to_the_slave_and_reloads(name):
    data, new = mixtures(), mixtures(seed=1)
    chain, slave = fit(CHAINS[name], data), on_slave(new)
    assert chain.score(slave, new.y) > 0.9
    assert chain.from_slave(slave).shape == chain.from_master(new.X).shape == (48, len(chain.model_wavelengths_))
    np.testing.assert_array_equal(loads(dumps(chain)).predict(slave), chain.predict(slave))


def test_without_a_transfer_the_slave_is_far_off():
    new = mixtures(seed=1)
    assert fit(TransferChain(), mixtures()).score(on_slave(new), new.y) < 0.5


@pytest.mark.reference
@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("none", {}),
        ("ds_centred", {"correction": DS()}),
        ("pds", {"correction": PDS()}),
        ("slope_bias", {"adjustment": SlopeBias()}),
    ],
)
def test_chains_give_the_golden_errors(name, parts, corn, golden):
    standards = {"master_standards": corn.m5[corn.standards], "slave_standards": corn.mp5[corn.standards]}
    chain = TransferChain(model=PLS(8), **parts).fit(corn.X, corn.y, **standards)
    errors = chain.predict(corn.mp5[corn.test]) - corn.protein[corn.test]
    assert_golden(np.sqrt(np.mean(errors**2)), golden["transfer"][name]["rmsep"])


def test_swcss_after_ds_sees_standards_that_ds_did_not():
    chain = fit(TransferChain(correction=DS(), selection=SWCSS(n_bands=14)), mixtures())
    assert chain.selection_.trace_["ratio"].min() > 1e-3


def test_swcss_avoids_the_region_where_the_slave_is_erratic():
    data = mixtures()
    slave = on_slave(data)[:15] + np.random.default_rng(0).normal(0, 0.2, (15, 41)) * (SLAVE_AXIS > 1500)
    chain = fit(TransferChain(correction=PDS(1), selection=SWCSS()), data, slave_standards=slave)
    assert chain.model_wavelengths_.max() < 1500


def test_both_instruments_are_cropped_before_snv():
    data = mixtures()
    chain, slave = fit(TransferChain([SNV()], PDS()), data), on_slave(data)
    beyond = slave + 5 * (SLAVE_AXIS > 1725)
    np.testing.assert_array_equal(chain.predict(beyond), chain.predict(slave))
    np.testing.assert_array_equal(chain.from_master(data.X + (data.wavelengths < 1030)), chain.from_master(data.X))


@pytest.mark.parametrize("correction", [None, PDS()], ids=repr)
def test_the_slave_may_have_its_own_treatments(correction):
    data = mixtures()
    reflectance = 10 ** -on_slave(data)
    chain = TransferChain([], correction, adjustment=SlopeBias(), slave_treatments=[Absorbance()])
    assert fit(chain, data, slave_standards=reflectance[:15]).score(reflectance, data.y) > 0.9


def test_without_a_correction_the_slave_takes_the_masters_fitted_treatments():
    data = mixtures()
    chain = TransferChain([MSC()]).fit(data.X, data.y, master_standards=data.X[:3], slave_standards=data.X[:3])
    np.testing.assert_allclose(chain.from_slave(2 * data.X + 1), chain.from_master(data.X))


def test_standards_need_no_reference_values():
    data, standards, new = mixtures(), mixtures(15, seed=2), mixtures(seed=1)
    chain = TransferChain(correction=PDS(3, 3), model=GFKSVR(4))
    fit(chain, data, master_standards=standards.X, slave_standards=on_slave(standards))
    assert chain.score(on_slave(new), new.y) > 0.9


def test_standards_are_tied_to_their_calibration_groups_by_spectrum_or_name():
    X = mixtures(4).X
    standards = np.array([X[2], X[0] + 1, X[0] + 2, X[0] + 3])
    found = Kinship.find(X, np.arange(4.0), list("aabc"), standards, [np.nan, 7, np.nan, 9], list("bczz"))
    assert found.standard_groups[:2].tolist() == found.calibration_groups[2:].tolist()
    assert found.standard_groups[2] == found.standard_groups[3] not in found.calibration_groups
    np.testing.assert_array_equal(found.reference, [2, 7, np.nan, 9])


def test_too_few_standards_and_separate_ranges_are_explained():
    data = mixtures()
    with pytest.raises(InputError, match="Add standards"):
        fit(CHAINS["PDS-GFK-SVR"], data, count=3)
    with pytest.raises(InputError, match="no wavelengths in common"):
        TransferChain().fit(
            data.X, data.y, master_standards=data.X, slave_standards=data.X, slave_wavelengths=data.wavelengths
        )
