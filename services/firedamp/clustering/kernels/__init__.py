"""The algorithms themselves: compiled functions over arrays that the caller owns.

A model is one float64 array of fixed size, and an array of zeros is an empty model, so a fleet
of models is one array with a leading axis. Kernels check nothing: points must be finite and no
wider than the model, and weights positive. They import neither river nor SciPy.
"""
