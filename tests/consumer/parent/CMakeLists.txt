# A project with dependencies of its own, which statigrad must leave as they are. The script `configure` tries it.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)

# As add_subdirectory gives them.
add_library(own INTERFACE)
target_compile_definitions(own INTERFACE OWN_EIGEN)
add_library(Eigen3::Eigen ALIAS own)
set(CMAKE_DISABLE_FIND_PACKAGE_Eigen3 ON)

set(variables Boost_LIBRARIES Boost_INCLUDE_DIRS Boost_VERSION ZLIB_LIBRARIES OpenMP_FOUND)
foreach(variable IN LISTS variables)
  set(${variable} own)
endforeach()

if(REPOSITORY)
  add_subdirectory(${REPOSITORY} statigrad)
else()
  find_package(statigrad 0.1 REQUIRED)
endif()

foreach(variable IN LISTS variables)
  if(NOT ${variable} STREQUAL "own")
    message(FATAL_ERROR "${variable} has become '${${variable}}'")
  endif()
endforeach()

add_executable(parent ../main.cpp)
target_link_libraries(parent PRIVATE statigrad::statigrad)
