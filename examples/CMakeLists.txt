# Each NAME.cpp is a program. Those named *_mpi.cpp are skipped without MPI.
find_package(CLI11 2 CONFIG REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

# Not optimised: none of it is in a training loop.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${support_sources})
target_compile_options(example_support PRIVATE -O0)
target_include_directories(example_support SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_link_libraries(example_support PUBLIC statigrad_strict PRIVATE CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT MPI_FOUND)
  list(FILTER sources EXCLUDE REGEX "_mpi\\.cpp$")
endif()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O3 -march=native)
  target_link_libraries(${name} PRIVATE example_support)
  if(name MATCHES "_mpi$")
    target_link_libraries(${name} PRIVATE MPI::MPI_CXX)
  endif()
  add_dependencies(testable ${name})
endforeach()
