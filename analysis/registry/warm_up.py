def warm_up() -> None:
    """Import what a run needs, which takes longer than a plain run itself."""
    import sklearn.base  # noqa: F401
