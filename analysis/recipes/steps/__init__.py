"""The steps of a recipe, one module a stage. None imports an estimator until it is built."""
