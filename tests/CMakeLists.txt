# Files are found by their names, so adding a test needs no change here. docs/building.md lists the conventions.
find_package(Catch2 CONFIG REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_compile_options(test_main PRIVATE -O0)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC Catch2::Catch2)

# The ordinary tests spend their time compiling, not running, so they share a precompiled header and optimise little.
add_library(test_settings INTERFACE)
target_compile_options(test_settings INTERFACE -O1 -UNDEBUG)
target_link_libraries(test_settings INTERFACE statigrad_strict)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_header OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_header PRIVATE test_settings test_main)
target_precompile_headers(test_header PRIVATE <statigrad/statigrad.hpp> <support/catch.hpp>)
set_property(TARGET test_header PROPERTY CXX_COMPILER_LAUNCHER
             ${PROJECT_SOURCE_DIR}/.cmake/forget_old_pch ${CMAKE_CXX_COMPILER_LAUNCHER})

# Builds NAME_test from the remaining arguments.
function(add_test_program name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE test_settings test_main)
  add_dependencies(testable ${name}_test)
endfunction()

# Tests run in the repository's root and name their samples from there: an absolute path would defeat ccache.
function(add_test_command name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # Tests run side by side, where a spinning OpenMP thread would starve the one that it waits for.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders kernels mpi threads)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_test_program(${folder} ${sources})
  target_precompile_headers(${folder}_test REUSE_FROM test_header)
  add_test_command(${folder} ${folder}_test)
endforeach()

# The kernels take their tiles from the target's vectors, so each target runs different code.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*_test.cpp)
function(add_kernel_test variant)
  add_test_program(kernels_${variant} ${kernel_sources})
  # A linked library's options come after the target's own, so these must be one to override -O1.
  add_library(kernels_${variant}_settings INTERFACE)
  target_compile_options(kernels_${variant}_settings INTERFACE ${ARGN})
  target_link_options(kernels_${variant}_settings INTERFACE ${ARGN})
  target_link_libraries(kernels_${variant}_test PRIVATE kernels_${variant}_settings)
  add_test_command(kernels_${variant} kernels_${variant}_test)
endfunction()
if(kernel_sources)
  add_kernel_test(native -O2 -march=native)
  add_kernel_test(sanitized -march=native -fsanitize=address,undefined -fno-sanitize-recover=all)
  if(native_macros MATCHES __x86_64__)
    add_kernel_test(x86_64 -march=x86-64)
  endif()
  if(native_macros MATCHES __AVX2__ AND native_macros MATCHES __FMA__ AND native_macros MATCHES __BMI2__)
    add_kernel_test(x86_64_v3 -march=x86-64-v3)
  endif()
endif()

file(GLOB thread_sources CONFIGURE_DEPENDS threads/*_test.cpp)
add_test_program(threads ${thread_sources})
target_compile_options(threads_test PRIVATE -fsanitize=thread)
target_link_options(threads_test PRIVATE -fsanitize=thread)
# GCC 12's ThreadSanitizer cannot cope with the address randomisation of recent kernels.
add_test_command(threads setarch --addr-no-randomize $<TARGET_FILE:threads_test>)

file(GLOB mpi_sources CONFIGURE_DEPENDS mpi/*_test.cpp)
if(mpi_sources AND MPI_FOUND)
  add_test_program(mpi ${mpi_sources})
  target_link_libraries(mpi_test PRIVATE MPI::MPI_CXX)
  set(on_two_ranks ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
  add_test_command(mpi ${on_two_ranks} $<TARGET_FILE:mpi_test>)
  add_test_command(mpi/abort ${on_two_ranks} $<TARGET_FILE:mpi_test> "[abort]")
  set_tests_properties(mpi/abort PROPERTIES PASS_REGULAR_EXPRESSION "rank 1: the disk is on fire")
  set(mpi_tests mpi mpi/abort)
  if(TARGET fashion_mpi)
    # The last batch has one image for two ranks. Guessing would give an accuracy of 0.1.
    add_test_command(examples/fashion_mpi ${on_two_ranks} $<TARGET_FILE:fashion_mpi> --epochs 1 --samples 1473)
    set_tests_properties(examples/fashion_mpi PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy 0.[4-9]")
    list(APPEND mpi_tests examples/fashion_mpi)
  endif()
  # A mistake in a collective call shows as a hang.
  set_tests_properties(${mpi_tests} PROPERTIES TIMEOUT 300)
  # Containers run as root, and often show fewer cores than there are ranks.
  set_property(TEST ${mpi_tests} APPEND PROPERTY ENVIRONMENT
               OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1)
endif()

# examples/NAME.args holds arguments under which that example trains for a few steps.
file(GLOB argument_files CONFIGURE_DEPENDS examples/*.args)
foreach(file IN LISTS argument_files)
  cmake_path(GET file STEM name)
  if(TARGET ${name})
    add_test_command(examples/${name} tests/examples/loss_falls $<TARGET_FILE:${name}> ${file})
  endif()
endforeach()
if(TARGET regression)
  add_test_command(examples/regression $<TARGET_FILE:regression>)
  set_tests_properties(examples/regression PROPERTIES PASS_REGULAR_EXPRESSION "y = 3.0000 x -2.0000")
endif()
if(TARGET fashion_cnn)
  add_test_command(examples/fashion_cnn_files tests/examples/fashion_cnn_files $<TARGET_FILE:fashion_cnn>)
endif()

# The scripts that run the compiler themselves read a consumer's flags from this file.
set(includes "$<FILTER:$<TARGET_PROPERTY:statigrad,INTERFACE_INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
set(system_includes "$<FILTER:${includes},EXCLUDE,^${PROJECT_SOURCE_DIR}/include$>")
set(flags_file ${CMAKE_CURRENT_BINARY_DIR}/consumer.flags)
file(GENERATE OUTPUT ${flags_file} CONTENT "-std=c++20 \"-I${PROJECT_SOURCE_DIR}/include\"
\"-isystem$<JOIN:${system_includes},\" \"-isystem>\"
$<JOIN:$<TARGET_PROPERTY:statigrad,INTERFACE_COMPILE_OPTIONS>, >\n")
set(compiler ${CMAKE_CXX_COMPILER} @${flags_file})

add_subdirectory(bench)
add_subdirectory(compatibility)
add_subdirectory(compile_fail)
if(TARGET shape_errors)
  add_test_command(examples/shape_errors tests/examples/readme_shows_shape_errors $<TARGET_FILE:shape_errors> ${compiler})
endif()

list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
add_test_command(structure/headers tests/structure/headers_compile_alone ${compiler} ${mpi_includes})
add_test_command(structure/includes tests/structure/includes_point_one_way)
add_test_command(structure/reference tests/structure/reference)
add_test_command(structure/docs tests/structure/docs_show_compiled_code)
add_test_command(consumer ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} tests/consumer/check)
