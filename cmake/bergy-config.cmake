include(CMakeFindDependencyMacro)
find_dependency(Arrow CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/bergy-targets.cmake")
