# A model from PyTorch, compiled once into a library with a C interface, and its callers.
add_library(closure_model SHARED closure_model.cpp)
target_compile_options(closure_model PRIVATE -O3 -march=native)
target_link_libraries(closure_model PRIVATE statigrad_strict)
statigrad_import_onnx(closure_model closure.onnx NAME Closure)

enable_language(C)
add_executable(from_c from_c.c)
target_compile_options(from_c PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(from_c PRIVATE closure_model)
add_dependencies(testable from_c)

find_program(CMAKE_Fortran_COMPILER NAMES gfortran flang ifx)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(from_fortran from_fortran.f90)
  target_link_libraries(from_fortran PRIVATE closure_model)
  add_dependencies(testable from_fortran)
endif()
