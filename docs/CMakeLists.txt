# Each man page is its template, with the program's own --help filled in.
foreach(program shmemcap shmemanalyze)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1)
  add_custom_command(OUTPUT ${page}
    COMMAND awk -f man/fill.awk -v program=$<TARGET_FILE:${program}> -v page=${page}
      -v version=${PROJECT_VERSION} man/${program}.1.in
    DEPENDS ${program} man/fill.awk man/${program}.1.in
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  list(APPEND pages ${page})
  install(FILES shell/completion.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
add_custom_target(man_pages ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# The folders keep their places, so that links between the pages hold.
file(GLOB top_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/LICENSE)
install(FILES ${top_files} TYPE DOC)
install(DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} TYPE DOC
  REGEX "/docs/(CMakeLists\\.txt|man|shell)$" EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/fixtures/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/fixtures)
