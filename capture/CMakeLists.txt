file(GLOB_RECURSE sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(capture STATIC ${sources})
target_link_libraries(capture PUBLIC schema)

add_executable(shmemcap command/main.c)
target_link_libraries(shmemcap PRIVATE capture)
install(TARGETS shmemcap)
