file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(schema STATIC ${sources})
# libstdc++ is here for its demangler.
target_link_libraries(schema PUBLIC PkgConfig::ELFUTILS PkgConfig::ZSTD Threads::Threads stdc++ m)

# At -O2, GCC leaves loops over a wave's lanes unvectorised.
file(GLOB stepper CONFIGURE_DEPENDS isa/*.c)
set_source_files_properties(${stepper} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
