# The functions that declare test programs and tests.

# Tests run in the repository's root and name their samples from there: an absolute path would defeat ccache.
function(add_test_command name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # Tests run side by side, where a spinning OpenMP thread would starve the one that it waits for.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive SKIP_RETURN_CODE 77)
endfunction()

# Lists the named tests, which cannot be built here, as skipped.
function(skip_tests reason)
  foreach(name IN LISTS ARGN)
    add_test_command(${name} sh -c "echo 'skipped: ${reason}' && exit 77")
  endforeach()
endfunction()

# Sets RESULT to whether a program links with the flags. A sanitizer's library can be installed later, so no cache.
function(links_with result)
  try_compile(links SOURCE_FROM_CONTENT empty.cpp "int main() {}" NO_CACHE LINK_OPTIONS ${ARGN})
  set(${result} ${links} PARENT_SCOPE)
endfunction()

# Declares a set of flags for test programs, and the library's header precompiled with them.
function(add_test_flags flags)
  add_library(${flags}_flags INTERFACE)
  target_compile_options(${flags}_flags INTERFACE -UNDEBUG ${ARGN})
  # GCC forgets the pragmas of a precompiled header, and with them that its warnings on AVX-512 intrinsics are false.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND -march=native IN_LIST ARGN)
    target_compile_options(${flags}_flags INTERFACE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  target_link_options(${flags}_flags INTERFACE ${ARGN})
  target_link_libraries(${flags}_flags INTERFACE statigrad_strict)

  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(${flags}_header OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${flags}_header PRIVATE ${flags}_flags test_main)
  target_precompile_headers(${flags}_header PRIVATE <statigrad/statigrad.hpp> <support/catch.hpp>)
  set_property(TARGET ${flags}_header PROPERTY CXX_COMPILER_LAUNCHER
               ${PROJECT_SOURCE_DIR}/.cmake/forget_old_pch ${CMAKE_CXX_COMPILER_LAUNCHER})
endfunction()

# Sets RESULT to a file that includes the sources. UNITY_BUILD would name them by absolute paths, which defeat ccache.
function(unite result name)
  set(text)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
    string(APPEND text "#include \"${source}\"\n")
  endforeach()
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}_unity.cpp)
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
  # GCC takes an included source for a header, and objects to its anonymous namespace. Clang objects to a local alias
  # that has the name of one in another source.
  set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS
                              $<IF:$<CXX_COMPILER_ID:GNU>,-Wno-subobject-linkage,-Wno-shadow>)
  set(${result} ${file} PARENT_SCOPE)
endfunction()

# add_test_program(NAME SOURCE... [FLAGS SET] [PRECOMPILED] [UNITY]) builds NAME_test, by default with the plain flags.
# UNITY compiles the sources as one, so that what they all instantiate is compiled once.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 with "PRECOMPILED;UNITY" FLAGS "")
  if(NOT with_FLAGS)
    set(with_FLAGS plain)
  endif()
  set(sources ${with_UNPARSED_ARGUMENTS})
  if(with_UNITY AND STATIGRAD_UNITY_TESTS)
    unite(sources ${name} ${sources})
  endif()
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${with_FLAGS}_flags test_main)
  if(with_PRECOMPILED)
    target_precompile_headers(${name}_test REUSE_FROM ${with_FLAGS}_header)
  endif()
  add_dependencies(testable ${name}_test)
endfunction()
