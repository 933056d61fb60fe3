pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive>=3.3.3)
pkg_check_modules(LIBEDIT IMPORTED_TARGET libedit)

# The assembler copies schema/sql and each assets folder into the program; see db/embedded.h.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/schema/sql/*.sql ${PROJECT_SOURCE_DIR}/schema/sql/order.txt
  ${CMAKE_CURRENT_SOURCE_DIR}/*/assets/*)
set(EMBEDDED_CONTENTS)
set(EMBEDDED_ENTRIES)
foreach(name ${embedded})
  string(MAKE_C_IDENTIFIER ${name} symbol)
  string(APPEND EMBEDDED_CONTENTS "EMBED(${symbol}, \"${PROJECT_SOURCE_DIR}/${name}\")\n")
  string(APPEND EMBEDDED_ENTRIES "\t{ \"${name}\", ${symbol} },\n")
endforeach()
configure_file(db/embedded.c.in embedded.c @ONLY)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.c
  PROPERTIES OBJECT_DEPENDS "${embedded}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(analyze STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_link_libraries(analyze PUBLIC schema PkgConfig::SQLITE PkgConfig::LIBARCHIVE ${CMAKE_DL_LIBS})
if(LIBEDIT_FOUND)
  target_compile_definitions(analyze PRIVATE HAVE_LIBEDIT)
  target_link_libraries(analyze PUBLIC PkgConfig::LIBEDIT)
endif()

add_executable(shmemanalyze main.c)
target_link_libraries(shmemanalyze PRIVATE analyze)
install(TARGETS shmemanalyze)
