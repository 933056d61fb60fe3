cmake_minimum_required(VERSION 3.18)
project(shmemcap VERSION 0.2.0 LANGUAGES C
  DESCRIPTION "Capture and explain hung rocSHMEM jobs on AMD GPUs")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(SHMEM_WERROR "Treat warnings as errors" OFF)
option(SHMEM_SANITIZE "Build with ASan and UBSan" OFF)
option(SHMEM_FUZZ "Link the fuzzers with libFuzzer; needs clang" OFF)
option(SHMEM_FIXTURES "Build the simulated GPU and the demo" ON)
option(SHMEM_STATIC "Also build a static shmemcap, to copy into containers" OFF)
option(SHMEM_TESTS "Build the tests; needs cmocka and Python" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include(CheckCSourceCompiles)
include(GNUInstallDirs)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE SHMEM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes
  -ffunction-sections -fdata-sections -fno-semantic-interposition)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 10)
  # Its warnings about these are false alarms.
  add_compile_options(-Wno-conversion -Wno-sign-conversion -Wno-missing-field-initializers)
endif()
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(SHMEM_WERROR)
  add_compile_options(-Werror)
endif()
if(SHMEM_SANITIZE OR SHMEM_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(SHMEM_SANITIZED)
endif()
if(SHMEM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw>=0.185 libelf>=0.185)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4.4)

# Keeps shmemcap small. For code that mostly waits for system calls or libdw.
set(FOR_SIZE $<$<NOT:$<CONFIG:Debug>>:-Os>)

add_subdirectory(schema)
add_subdirectory(capture)
add_subdirectory(analyze)
add_subdirectory(docs)
if(SHMEM_FIXTURES OR SHMEM_TESTS)
  add_subdirectory(fixtures)
endif()
if(SHMEM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Packages. dpkg and rpm work out the libraries that they depend on from the programs.
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The shmemcap authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION
  "shmemcap writes a small dump of a hung process and lets it run on.
shmemanalyze reads dumps anywhere, and says who waits for whom.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
  GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.26)") # for its SQL, which no symbol shows
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, sqlite3, zstd")
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_GROUP Development/Debuggers)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/libexec /usr/share/man /usr/share/man/man1
  /usr/share/bash-completion /usr/share/bash-completion/completions)
include(CPack)
