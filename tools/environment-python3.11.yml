# The headers for the extension that Python 3.11 loads. nanobind's stable ABI starts at 3.12.
channels:
  - conda-forge
dependencies:
  - python=3.11
