cmake_minimum_required(VERSION 3.29)
project(bergy VERSION 0.1.0 DESCRIPTION "Apache Iceberg in C++" LANGUAGES CXX)

option(BERGY_BUILD_TESTS "Build the unit tests and the example" ${PROJECT_IS_TOP_LEVEL})
option(BERGY_FUZZ "Build the fuzzer, which needs clang" OFF)
option(BERGY_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)  # One translation unit a module: Arrow's headers are parsed once.
set(CMAKE_COMPILE_WARNING_AS_ERROR ${BERGY_WARNINGS_AS_ERRORS})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Designated initializers leave out defaulted members on purpose, and GCC's guesses at uninitialized
# values misfire inside std::optional and std::variant.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
                    -fno-semantic-interposition -fvisibility-inlines-hidden)

include(cmake/Dependencies.cmake)
add_subdirectory(src)
include(cmake/Python.cmake)
include(cmake/Install.cmake)

if(BERGY_BUILD_TESTS)
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
