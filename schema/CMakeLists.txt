file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(schema STATIC ${sources})
# libstdc++ is here for its demangler.
target_link_libraries(schema PUBLIC PkgConfig::ELFUTILS PkgConfig::ZSTD Threads::Threads stdc++ m)
