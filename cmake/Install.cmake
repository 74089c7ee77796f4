include(CMakePackageConfigHelpers)

install(TARGETS bergy EXPORT bergy-targets LIBRARY DESTINATION lib)
install(TARGETS bergy_cli RUNTIME DESTINATION bin)
install(DIRECTORY include/bergy DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/bergy)

install(EXPORT bergy-targets NAMESPACE bergy:: DESTINATION lib/cmake/bergy)
write_basic_package_version_file(bergy-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/bergy-config.cmake ${PROJECT_BINARY_DIR}/bergy-config-version.cmake
        DESTINATION lib/cmake/bergy)

# The command writes them, so they cannot go stale.
function(bergy_completions shell folder name)
  install(CODE "
    set(folder \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/${folder}\")
    file(MAKE_DIRECTORY \"\${folder}\")
    execute_process(COMMAND \"$<TARGET_FILE:bergy_cli>\" completions ${shell}
                    OUTPUT_FILE \"\${folder}/${name}\" COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

bergy_completions(bash bash-completion/completions bergy)
bergy_completions(zsh zsh/site-functions _bergy)
bergy_completions(fish fish/vendor_completions.d bergy.fish)
