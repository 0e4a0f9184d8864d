# Files are found by their names, so adding a test needs no change here. docs/building.md lists the conventions.
find_package(Catch2 CONFIG REQUIRED)
include(${PROJECT_SOURCE_DIR}/.cmake/testing.cmake)

option(STATIGRAD_UNITY_TESTS "Compile each folder of tests as one unit" ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_main OBJECT support/main.cpp)
target_compile_options(test_main PRIVATE -O0)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC Catch2::Catch2)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
links_with(has_address_sanitizer ${sanitizers})

# Tests spend their time compiling, not running, so only those that must see a user's flags are fully optimised.
add_test_flags(plain -O1 -DSTATIGRAD_SINGLE_ISA)
add_test_flags(native -O3 -march=native)
if(has_address_sanitizer)
  add_test_flags(sanitized -O0 ${sanitizers})
else()
  add_test_flags(sanitized -O1 -DSTATIGRAD_SINGLE_ISA)
  skip_tests("ASan or UBSan is missing, so the sanitized folders run without them" sanitizers)
endif()

# Each folder is built once. Those not named here get the plain flags.
set(native_folders core numerics openmp oracle)
set(sanitized_folders control eval io optim tensor typeclass)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(PREPEND folders oracle optim)  # Ninja starts in this order, and these take longest.
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders edges gpu isa kernels mpi onnx threads)
if(NOT TARGET OpenMP::OpenMP_CXX)
  list(REMOVE_ITEM folders openmp)
  skip_tests("OpenMP is missing" openmp)
endif()

foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*_test.cpp)
  set(options PRECOMPILED UNITY)
  if(folder IN_LIST native_folders)
    list(APPEND options FLAGS native)
  elseif(folder IN_LIST sanitized_folders)
    list(APPEND options FLAGS sanitized)
  endif()
  # The manual's pages reuse names, so each is a unit. The page on AnyExpr holds its tests, which need the sanitizers.
  if(folder STREQUAL docs)
    list(REMOVE_ITEM options UNITY)
    list(REMOVE_ITEM sources docs/any_expr_test.cpp)
  elseif(folder STREQUAL eval)
    list(APPEND sources docs/any_expr_test.cpp)
  endif()
  add_test_program(${folder} ${sources} ${options})
  add_test_command(${folder} ${folder}_test)
endforeach()

# The scripts that run the compiler themselves read a consumer's flags from this file.
set(includes "$<FILTER:$<TARGET_PROPERTY:statigrad,INTERFACE_INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
set(system_includes "$<FILTER:${includes},EXCLUDE,^${PROJECT_SOURCE_DIR}/include$>")
set(flags_file ${CMAKE_CURRENT_BINARY_DIR}/consumer.flags)
file(GENERATE OUTPUT ${flags_file} CONTENT "-std=c++20 \"-I${PROJECT_SOURCE_DIR}/include\"
\"-isystem$<JOIN:${system_includes},\" \"-isystem>\"
$<JOIN:$<TARGET_PROPERTY:statigrad,INTERFACE_COMPILE_OPTIONS>, >\n" CONDITION $<COMPILE_LANGUAGE:CXX>)
set(compiler ${CMAKE_CXX_COMPILER} @${flags_file})

# PoCL would take six times as long if it optimised, and compiled each kernel again for its first launch.
set(with_quick_pocl ${CMAKE_COMMAND} -E env POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable POCL_WORK_GROUP_METHOD=loops
                    POCL_WORK_GROUP_SPECIALIZATION=0)

add_subdirectory(bench)
add_subdirectory(compatibility)
add_subdirectory(compile_fail)
add_subdirectory(edges)
add_subdirectory(examples)
add_subdirectory(gpu)
add_subdirectory(isa)
add_subdirectory(kernels)
add_subdirectory(mpi)
add_subdirectory(onnx)
add_subdirectory(threads)

if(MPI_FOUND)
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  add_test_command(structure/headers tests/structure/headers_compile_alone.py ${compiler} ${mpi_includes})
else()
  add_test_command(structure/headers tests/structure/headers_compile_alone.py --without-mpi ${compiler})
  skip_tests("MPI is missing" structure/mpi_headers)
endif()
add_test_command(structure/includes tests/structure/includes_point_one_way)
add_test_command(structure/isa tests/structure/kernels_compile_for_each_isa)
add_test_command(structure/reference tests/structure/reference.py)
add_test_command(structure/docs tests/structure/docs_show_compiled_code)
add_test_command(consumer ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} tests/consumer/check)
add_test_command(consumer/configure ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} tests/consumer/configure)

# The longest tests start first, so that no core waits for them at the end.
set_tests_properties(structure/headers consumer PROPERTIES COST 100)

# `./dev check` builds this target and runs the tests with this label.
set(checked_folders control core eval optim oracle)
list(TRANSFORM checked_folders APPEND _test OUTPUT_VARIABLE checked_programs)
add_custom_target(checkable)
add_dependencies(checkable ${checked_programs})
set_tests_properties(${checked_folders} structure/includes structure/isa structure/reference structure/docs
                     PROPERTIES LABELS check)
