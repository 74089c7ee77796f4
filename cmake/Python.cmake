# The extension bergy._native, built twice: for Python 3.11, and on the stable ABI for all that are newer.
# One wheel holds both. CMake finds only one Python a project, so nanobind is compiled as its sources describe.
set(BERGY_PYTHONS ${PROJECT_SOURCE_DIR}/build/env CACHE PATH "The folder of the prefixes python3.11 and python3.12")
file(GLOB nanobind CONFIGURE_DEPENDS ${BERGY_PYTHONS}/python3.12/lib/python3.12/site-packages/nanobind)
if(NOT nanobind)
  return()
endif()
file(REAL_PATH ${nanobind} nanobind)
file(GLOB python_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cc)
add_custom_target(bergy_python)

# The arguments after the suffix are definitions.
function(bergy_extension version suffix)
  file(REAL_PATH ${BERGY_PYTHONS}/python${version} prefix)
  add_library(nanobind${version} OBJECT ${nanobind}/src/nb_combined.cpp)
  target_include_directories(nanobind${version} SYSTEM PUBLIC ${prefix}/include/python${version}
                             ${nanobind}/include ${nanobind}/ext/robin_map/include)
  # A domain of its own keeps it from sharing state with extensions that use another libstdc++.
  target_compile_definitions(nanobind${version} PUBLIC NB_DOMAIN=bergy NB_COMPACT_ASSERTIONS ${ARGN})
  target_compile_options(nanobind${version} PUBLIC -fvisibility=hidden PRIVATE -fno-strict-aliasing -w)
  set_target_properties(nanobind${version} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_library(bergy_python${version} MODULE ${python_sources})
  target_include_directories(bergy_python${version} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(bergy_python${version} PRIVATE bergy nanobind${version})
  set_target_properties(bergy_python${version} PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX ${suffix}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
  add_dependencies(bergy_python bergy_python${version})
endfunction()

bergy_extension(3.11 .cpython-311-${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.so)
bergy_extension(3.12 .abi3.so Py_LIMITED_API=0x030C0000)
set_target_properties(bergy_python3.11 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # One is enough to lint.
