# Each NAME.cpp is a program, built as a user who wants speed would build it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O3 -march=native)
  target_include_directories(${name} PRIVATE ..)
  target_link_libraries(${name} PRIVATE statigrad_strict)
endforeach()
