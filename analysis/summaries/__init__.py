"""From the values of single pieces to means, profiles and classes. Knows nothing of Django."""
