import numpy as np

from analysis import chemometrics
from tests.releases.frozen import RELEASE


def test_estimators_that_the_release_saved_answer_as_they_did_also_when_saved_again():
    released = chemometrics.load(RELEASE / "estimators.npz")
    assert len(released) > 35
    for saved in (*released, *chemometrics.loads(chemometrics.dumps(released))):
        estimator = saved["estimator"]
        for method, expected in saved["answers"].items():
            found = np.array(getattr(estimator, method)(saved["X"]))
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-12, err_msg=repr(estimator))
            else:
                np.testing.assert_array_equal(found, expected, err_msg=repr(estimator))
        if "explanation" in saved:
            assert estimator.explain().items() >= saved["explanation"].items()
            np.testing.assert_allclose(estimator.importance_, saved["importance"], atol=1e-6)
