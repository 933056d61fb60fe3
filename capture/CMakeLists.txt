file(GLOB_RECURSE sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(capture STATIC ${sources})
target_link_libraries(capture PUBLIC schema)

add_executable(shmemcap command/main.c)
target_link_libraries(shmemcap PRIVATE capture)
install(TARGETS shmemcap)

# The static program keeps the name, by which shmemcap knows its own processes.
if(SHMEM_STATIC)
  add_executable(shmemcap_static command/main.c)
  set_target_properties(shmemcap_static PROPERTIES OUTPUT_NAME shmemcap
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static)
  add_dependencies(shmemcap_static capture schema)
  # By their files, because the targets bring the shared libraries with them.
  target_link_libraries(shmemcap_static PRIVATE -static $<TARGET_FILE:capture> $<TARGET_FILE:schema>
    ${ELFUTILS_STATIC_LDFLAGS} ${ZSTD_STATIC_LDFLAGS} stdc++ m Threads::Threads ${CMAKE_DL_LIBS})
  install(TARGETS shmemcap_static DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/${PROJECT_NAME})
endif()
