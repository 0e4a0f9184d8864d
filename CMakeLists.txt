cmake_minimum_required(VERSION 3.25)
project(statigrad VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Deep learning in C++20, differentiated and shape-checked by the compiler")

# BUILD_TESTING=OFF asks for the library alone. It overrides what an earlier run has cached for the tests.
set(builds_programs ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND DEFINED BUILD_TESTING AND NOT BUILD_TESTING)
  set(builds_programs OFF)
  set(STATIGRAD_BUILD_TESTS OFF)
endif()
option(STATIGRAD_BUILD_TESTS "Build the tests and benchmarks" ${builds_programs})
option(STATIGRAD_BUILD_EXAMPLES "Build the examples" ${builds_programs})
option(STATIGRAD_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})

add_library(statigrad INTERFACE)
add_library(statigrad::statigrad ALIAS statigrad)
target_include_directories(statigrad INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(statigrad INTERFACE cxx_std_20)

# A model's program is built and differentiated by constant evaluation, and large ones outgrow the default budgets.
target_compile_options(statigrad INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconstexpr-ops-limit=2147483647 -fconstexpr-loop-limit=16777216>
  $<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:-fconstexpr-steps=2147483647>)

include(.cmake/dependencies.cmake)
statigrad_find_dependencies(REQUIRED)
target_link_libraries(statigrad INTERFACE "$<BUILD_INTERFACE:${statigrad_DEPENDENCIES}>")

# The GPU's drivers are loaded at run time, so this needs none of them.
add_library(statigrad_gpu INTERFACE)
add_library(statigrad::gpu ALIAS statigrad_gpu)
set_target_properties(statigrad_gpu PROPERTIES EXPORT_NAME gpu)
target_link_libraries(statigrad_gpu INTERFACE statigrad ${CMAKE_DL_LIBS})

add_library(statigrad_onnx INTERFACE)
add_library(statigrad::onnx ALIAS statigrad_onnx)
set_target_properties(statigrad_onnx PROPERTIES EXPORT_NAME onnx)
target_link_libraries(statigrad_onnx INTERFACE statigrad "$<BUILD_INTERFACE:${statigrad_ONNX_DEPENDENCIES}>")
include(.cmake/import_onnx.cmake)

if(STATIGRAD_INSTALL)
  include(.cmake/install.cmake)
endif()
if(STATIGRAD_BUILD_TESTS OR STATIGRAD_BUILD_EXAMPLES)
  include(.cmake/development.cmake)
endif()
if(STATIGRAD_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(STATIGRAD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
