import numpy as np


def warm_up() -> None:
    """Import and compile what a plain run needs, which takes longer than the run itself."""
    import analysis.recipes.engine  # noqa: F401
    from analysis.chemometrics import PLS

    X = np.random.default_rng(0).normal(size=(30, 60))
    PLS().fit(X, X[:, 0])
