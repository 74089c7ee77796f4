# For the tests, on a machine that has no Java or no Maven. See jvm.py.
name: bergy-jvm
channels:
  - conda-forge
dependencies:
  - openjdk=17
  - maven
