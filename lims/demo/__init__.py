"""A seeded, simulated lab."""
