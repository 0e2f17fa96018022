def predicted_key(key: str, at_12: bool) -> str:
    """What tables and JSON call a predicted property."""
    return f"{key}_at_12" if at_12 else key
