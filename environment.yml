# Everything that building and testing bergy needs. `make` installs it; see tools/toolchain.py.
name: bergy
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx=15
  - cmake>=3.28
  - ninja
  - ccache
  - mold
  - pkg-config
  # Libraries
  - libarrow=25
  - libparquet=25
  - orc
  - libduckdb=1.5
  - croaring
  - simdjson
  - libdeflate
  - zstd
  - snappy
  - bzip2
  - liblzma-devel
  - xxhash
  - libsqlite
  - libpq
  - libiconv
  - tzdata
  - cli11
  - libedit
  - yaml-cpp
  - librdkafka
  - libcurl
  # Tests
  - gtest
  - gmock
