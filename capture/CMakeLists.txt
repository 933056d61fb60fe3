file(GLOB_RECURSE sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$|/capture/catcher/")
add_library(capture STATIC ${sources})
target_link_libraries(capture PUBLIC schema)

# shmemcap carries this library inside it. It links no C library, and so asks for no version of one.
add_library(catcher MODULE catcher/catcher.c catcher/interpose.c)
set(catcher_file ${CMAKE_CURRENT_BINARY_DIR}/catcher.so)
set_target_properties(catcher PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  COMPILE_OPTIONS "" LINK_OPTIONS "")
get_directory_property(warnings COMPILE_OPTIONS)
list(FILTER warnings INCLUDE REGEX "^-W")
target_compile_options(catcher PRIVATE ${warnings} -O2 -g0 -fno-lto -fno-stack-protector
  -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(catcher PRIVATE -nostdlib -fno-sanitize=all
  LINKER:-z,now,-z,undefs,-e,start_in_static_program,--no-as-needed -l:libdl.so.2)
add_dependencies(capture catcher)
set_source_files_properties(run/preload.c PROPERTIES OBJECT_DEPENDS ${catcher_file}
  COMPILE_DEFINITIONS CATCHER_FILE="${catcher_file}")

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
