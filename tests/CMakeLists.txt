find_package(GTest CONFIG REQUIRED)

add_library(bergy_testing INTERFACE)
target_compile_options(bergy_testing INTERFACE -O0)  # They take longer to optimize than to run.
target_include_directories(bergy_testing INTERFACE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(bergy_testing INTERFACE BERGY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(bergy_testing INTERFACE bergy GTest::gmock Parquet::parquet_shared)

file(GLOB target_sources CONFIGURE_DEPENDS fuzz/*_targets.cc)
add_library(bergy_fuzz_targets OBJECT ${target_sources})
target_link_libraries(bergy_fuzz_targets PUBLIC bergy_testing)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cc)
add_executable(bergy_tests ${test_sources})
set_target_properties(bergy_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 8)
target_link_libraries(bergy_tests PRIVATE bergy_fuzz_targets GTest::gmock_main)

# Only clang can link the driver, but every build compiles it.
file(GLOB driver_sources CONFIGURE_DEPENDS fuzz/driver/*.cc)
add_library(bergy_fuzz_driver OBJECT ${driver_sources})
target_link_libraries(bergy_fuzz_driver PRIVATE bergy_testing)
if(BERGY_FUZZ)
  set_target_properties(bergy_fuzz_driver bergy_fuzz_targets PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  add_executable(bergy_fuzz)
  target_link_libraries(bergy_fuzz PRIVATE bergy_fuzz_driver bergy_fuzz_targets)
  target_link_options(bergy_fuzz PRIVATE -fsanitize=fuzzer)
endif()
