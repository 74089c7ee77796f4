find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cc)
add_executable(bergy_tests ${test_sources})
set_target_properties(bergy_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 8)
target_compile_options(bergy_tests PRIVATE -O0)  # They take longer to optimize than to run.
target_include_directories(bergy_tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(bergy_tests PRIVATE BERGY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(bergy_tests PRIVATE bergy GTest::gmock_main)
