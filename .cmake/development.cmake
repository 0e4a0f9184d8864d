# Settings for the project's own programs. None of them reaches a consumer.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_library(statigrad_strict INTERFACE)
target_link_libraries(statigrad_strict INTERFACE statigrad::statigrad statigrad::gpu statigrad::onnx)
target_compile_options(statigrad_strict INTERFACE -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)

# The macros that -march=native defines say what this processor can run.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E -x c++ /dev/null OUTPUT_VARIABLE native_macros)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  string(MD5 processor "${native_macros}")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      # Relative paths let a clone in another folder share the cache.
      CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      # ccache takes -march=native literally, and would hand one processor's code to another.
      CCACHE_NAMESPACE=statigrad-${processor}
      # Precompiled headers are cached only with these.
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${CCACHE_PROGRAM})
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>
                      "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# What `./dev test` builds: everything but the benchmarks.
add_custom_target(testable)
