# The C++ linters, apart from the toolchain so that a first build does not wait for them.
name: bergy-lint
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  - clang=22
