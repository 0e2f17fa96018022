"""Scan stations: each file that an instrument saves is stored, answered by a panel, and shown."""
