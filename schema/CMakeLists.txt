file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(schema STATIC ${sources})
# libstdc++ is here for its demangler.
target_link_libraries(schema PUBLIC PkgConfig::ELFUTILS PkgConfig::ZSTD Threads::Threads stdc++ m)

# At -O2, GCC leaves loops over a wave's lanes unvectorised, and -O3 unrolls them to 140 kB more.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  file(GLOB stepper CONFIGURE_DEPENDS amdgpu/isa/*.c)
  set_source_files_properties(${stepper} PROPERTIES COMPILE_OPTIONS
    "-ftree-vectorize;-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0")
endif()

file(GLOB readers CONFIGURE_DEPENDS host/*.c libraries/*/*.c)
set_source_files_properties(${readers} PROPERTIES COMPILE_OPTIONS ${FOR_SIZE})
