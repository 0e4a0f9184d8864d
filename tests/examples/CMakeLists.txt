function(add_example_test name)
  if(STATIGRAD_BUILD_EXAMPLES)
    add_test_command(examples/${name} ${ARGN})
  else()
    skip_tests("the examples are not built" examples/${name})
  endif()
endfunction()

# NAME.args holds arguments under which that example trains for a few steps.
file(GLOB argument_files CONFIGURE_DEPENDS *.args)
foreach(file IN LISTS argument_files)
  cmake_path(GET file STEM name)
  add_example_test(${name} tests/examples/loss_falls $<TARGET_FILE:${name}> ${file})
endforeach()

add_example_test(regression $<TARGET_FILE:regression>)
set_tests_properties(examples/regression PROPERTIES PASS_REGULAR_EXPRESSION "y = 3.0000 x -2.0000")
add_example_test(neural_operator $<TARGET_FILE:neural_operator> --epochs 10 --picture ${CMAKE_CURRENT_BINARY_DIR}/flows.png)
set_tests_properties(examples/neural_operator PROPERTIES PASS_REGULAR_EXPRESSION "128 points: [01]\\..*256 points: [01]\\.")
add_example_test(fashion_cnn_files tests/examples/fashion_cnn_files $<TARGET_FILE:fashion_cnn>)
add_example_test(shape_errors tests/examples/readme_shows_shape_errors $<TARGET_FILE:shape_errors> ${compiler})
add_example_test(gaussian_process $<TARGET_FILE:gaussian_process> --picture ${CMAKE_CURRENT_BINARY_DIR}/process.png)
# SciPy's value at its own maximum, from tests/oracle/gaussian_process.py.
set_tests_properties(examples/gaussian_process PROPERTIES PASS_REGULAR_EXPRESSION "likelihood 25\\.571262")
