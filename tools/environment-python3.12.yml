# The headers for the extension that Python 3.12 and newer load, and the tools that make a wheel of it.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - nanobind=2
  - patchelf>=0.18
