# Builds within bergy's own tree, and also alone against an installed bergy.
cmake_minimum_required(VERSION 3.21)
project(bergy_example LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(bergy REQUIRED)
endif()

add_executable(quickstart quickstart.cc)
target_link_libraries(quickstart PRIVATE bergy::bergy)
