"""What a fit leaves behind: plain data over a few operations, applied with NumPy alone.

The names and fields of its classes are the format of a model file, which docs/model-file.md describes. What an
operation computes never changes. Nothing here may import SciPy, scikit-learn, Numba or torch on loading.
"""
