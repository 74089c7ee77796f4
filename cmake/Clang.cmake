# Builds with the linters' clang, which has libFuzzer, against the toolchain's standard library.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../build/env/lint clang)
set(toolchain $ENV{BERGY_TOOLCHAIN})
file(GLOB gcc ${toolchain}/lib/gcc/*/*)
file(GLOB gcc_target ${gcc}/include/c++/*-linux-gnu)
file(GLOB sysroot ${toolchain}/*-linux-gnu/sysroot)

set(CMAKE_CXX_COMPILER ${clang}/bin/clang++-22)
set(CMAKE_CXX_FLAGS_INIT "--no-default-config --sysroot=${sysroot} --gcc-install-dir=${gcc} \
-isystem${gcc}/include/c++ -isystem${gcc_target} -isystem${toolchain}/include -w")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${toolchain}/lib -Wl,-rpath,${toolchain}/lib")
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})
