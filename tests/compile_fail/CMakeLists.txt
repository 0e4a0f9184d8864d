# Each NAME.cpp holds mistakes that must not compile. The script `check` describes the format.
set(header ${CMAKE_CURRENT_BINARY_DIR}/library.hpp)
file(CONFIGURE OUTPUT ${header} CONTENT "#include <statigrad/statigrad.hpp>\n")

# Both compilers look for a precompiled header beside the one that -include names.
add_test_command(compile_fail/precompile ${compiler} -x c++-header ${header} -o ${header}.gch)
set_tests_properties(compile_fail/precompile PROPERTIES FIXTURES_SETUP library_header COST 1000)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_test_command(compile_fail/${name} tests/compile_fail/check ${source} ${compiler} -Itests -include ${header})
  set_tests_properties(compile_fail/${name} PROPERTIES FIXTURES_REQUIRED library_header COST 30)
endforeach()
set_tests_properties(compile_fail/optimizers compile_fail/shapes PROPERTIES LABELS check)
