include(CMakePackageConfigHelpers)

install(TARGETS bergy EXPORT bergy-targets LIBRARY DESTINATION lib)
install(TARGETS bergy_cli RUNTIME DESTINATION bin)
install(DIRECTORY include/bergy DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/bergy)

install(EXPORT bergy-targets NAMESPACE bergy:: DESTINATION lib/cmake/bergy)
write_basic_package_version_file(bergy-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/bergy-config.cmake ${PROJECT_BINARY_DIR}/bergy-config-version.cmake
        DESTINATION lib/cmake/bergy)
