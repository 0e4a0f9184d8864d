# The same tests run with ordinary flags and with -ffast-math. Their judge is compiled once, without it.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)

add_library(edges_judge OBJECT exact.cpp)
target_link_libraries(edges_judge PRIVATE plain_flags)

# These tests use most pointwise ops, so they also try their formulas with the kernels that are chosen at run time.
add_test_flags(dispatched -O1)
add_test_program(edges ${sources} FLAGS dispatched UNITY)
add_test_flags(fast_math -O3 -march=native -ffast-math)
add_test_program(edges_fast_math ${sources} FLAGS fast_math UNITY)

foreach(name edges edges_fast_math)
  target_link_libraries(${name}_test PRIVATE edges_judge)
  add_test_command(${name} ${name}_test)
endforeach()
add_test_command(edges_sse2 ${CMAKE_COMMAND} -E env STATIGRAD_MAX_ISA=sse2 $<TARGET_FILE:edges_test>)
