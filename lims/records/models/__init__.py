from .results import Property, Result
from .samples import Face, Log, ScanPoint, Site, Species, Specimen, State, Strip, Tree

__all__ = ["Face", "Log", "Property", "Result", "ScanPoint", "Site", "Species", "Specimen", "State", "Strip", "Tree"]
