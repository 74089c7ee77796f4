# The Arrow of the archive, which has this file. Its libraries may need a newer libstdc++ than the compiler's.
if(TARGET Arrow::arrow_shared)
  return()
endif()
get_filename_component(_bergy_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(Arrow::arrow_shared SHARED IMPORTED)
set_target_properties(Arrow::arrow_shared PROPERTIES
                      IMPORTED_LOCATION "${_bergy_prefix}/lib/libarrow.so"
                      INTERFACE_INCLUDE_DIRECTORIES "${_bergy_prefix}/include"
                      INTERFACE_LINK_LIBRARIES "${_bergy_prefix}/lib/libstdc++.so.6")
unset(_bergy_prefix)
