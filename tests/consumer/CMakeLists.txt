# Someone else's project, which gets statigrad by the route named in ROUTE. The script `check` tries them all.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "subdirectory")
  add_subdirectory(${LIBRARY} statigrad)
elseif(ROUTE STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(statigrad GIT_REPOSITORY file://${REPOSITORY} GIT_TAG HEAD SOURCE_DIR ${LIBRARY})
  FetchContent_MakeAvailable(statigrad)
else()
  find_package(statigrad 0.1 REQUIRED)
endif()

# The headers of an imported target count as system headers, whose warnings the compiler would hide.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
find_package(Eigen3 CONFIG REQUIRED)
include_directories(SYSTEM $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)

add_executable(consumer main.cpp fit.cpp)
target_link_libraries(consumer PRIVATE statigrad::statigrad)

if(ONNX)
  add_executable(importing importing.cpp)
  target_link_libraries(importing PRIVATE statigrad::gpu)
  statigrad_import_onnx(importing ${REPOSITORY}/examples/neighbours/closure.onnx NAME Closure)
endif()

if(EXAMPLE)
  find_package(CLI11 CONFIG REQUIRED)
  add_executable(example ${EXAMPLE} ${REPOSITORY}/examples/support/command.cpp)
  target_compile_options(example PRIVATE -O3)
  target_link_libraries(example PRIVATE statigrad::gpu CLI11::CLI11)
endif()
