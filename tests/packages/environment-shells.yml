# The shells whose completions are tested, besides the system's bash.
channels:
  - conda-forge
dependencies:
  - fish
  - zsh
