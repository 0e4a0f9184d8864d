# Programs written for release 0.1 must still compile. files_test.cpp, which opens its files, is found by its name.
add_test_command(compatibility/headers tests/compatibility/headers_exist)

# GCC has explicit object parameters from version 14, and Clang from 18.
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18
   OR (CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 14))
  set(program ${CMAKE_CURRENT_BINARY_DIR}/derived_layers)
  add_test_command(compatibility/cxx23 sh -c "\"$@\" -o \"$0\" && \"$0\"" ${program}
                   ${compiler} -std=c++23 tests/compatibility/derived_layers.cpp)
else()
  skip_tests("the compiler lacks the explicit object parameters of C++23" compatibility/cxx23)
endif()

function(add_programs_test name folder)
  set(includes ${ARGN})
  list(REMOVE_ITEM includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM includes PREPEND -isystem)
  add_test_command(compatibility/${name} tests/compatibility/programs_compile ${folder} ${compiler} ${includes})
endfunction()

get_target_property(catch_includes Catch2::Catch2 INTERFACE_INCLUDE_DIRECTORIES)
add_programs_test(manual tests/docs ${catch_includes})

if(STATIGRAD_BUILD_EXAMPLES)
  find_package(CLI11 2 CONFIG REQUIRED)
  get_target_property(cli_includes CLI11::CLI11 INTERFACE_INCLUDE_DIRECTORIES)
  add_programs_test(examples examples ${cli_includes} ${STB_INCLUDE_DIR} ${MPI_CXX_INCLUDE_DIRS})
else()
  # The script leaves unchanged examples to the build.
  add_test_command(compatibility/examples sh -c "echo skipped: the examples are not built && exit 77")
endif()

set_tests_properties(compatibility/headers compatibility/manual compatibility/examples PROPERTIES SKIP_RETURN_CODE 77)
