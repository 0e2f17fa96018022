"""Reports are imported where they are used, since Altair and scikit-learn take seconds to load."""
