pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(libraries schema)
foreach(library capture analyze fixtures)
  if(TARGET ${library})
    list(PREPEND libraries ${library})
  endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC ${libraries} PkgConfig::CMOCKA)

# The compiled functions that the stepper is checked on, as build/isa/TARGET-waveN-LEVEL.co.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS isa/functions.tar.xz)
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/isa/functions.tar.xz
  DESTINATION ${PROJECT_BINARY_DIR}/isa)
set_source_files_properties(unit/test_stepper_compiled.c PROPERTIES
  COMPILE_DEFINITIONS BINARY_DIR="${PROJECT_BINARY_DIR}")

# Makes a program of each C file that PATTERN matches, and lists their names in `programs`.
function(add_programs pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  set(names)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    list(APPEND names ${name})
  endforeach()
  set(programs ${names} PARENT_SCOPE)
endfunction()

add_programs(programs/*.c)
add_programs(bench/*.c)
add_library(brief_refusals MODULE preloads/brief_refusals.c)
set_target_properties(brief_refusals PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_programs(unit/test_*.c)
foreach(name ${programs})
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()

# Without libFuzzer, a fuzzer is a test that runs its stored inputs and seeded changes of them.
add_programs(fuzz/fuzz_*.c)
add_library(fuzz_rerun OBJECT fuzz/rerun.c)
target_link_libraries(fuzz_rerun PRIVATE PkgConfig::CMOCKA)
foreach(name ${programs})
  if(SHMEM_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name} PRIVATE fuzz_rerun)
    string(REPLACE fuzz_ "" parser ${name})
    add_test(NAME fuzz/${parser} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs/${parser})
  endif()
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS system/test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME system/${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest -v ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/system)
  set_tests_properties(system/${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT SHMEM_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# `ctest -L quick` runs all but the slowest unit test, and a few broad system tests.
get_directory_property(quick TESTS)
list(FILTER quick INCLUDE REGEX
  "^unit/|^system/test_(compatibility|dump_format|help|hints|layers|sql|sql_reference|verdict)$")
list(REMOVE_ITEM quick unit/test_replay_every_instruction)
set_tests_properties(${quick} PROPERTIES LABELS quick)
