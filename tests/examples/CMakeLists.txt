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

# The numbers in NAME.expected are PyTorch's, from tests/oracle/onnx_samples.py.
if(STATIGRAD_BUILD_EXAMPLES)
  add_executable(embed_sentences_small ${PROJECT_SOURCE_DIR}/examples/embed_sentences.cpp)
  target_link_libraries(embed_sentences_small PRIVATE example_support plain_flags)
  statigrad_import_onnx(embed_sentences_small ../onnx/samples/encoder.onnx NAME Encoder)
  add_dependencies(testable embed_sentences_small)
endif()
add_example_test(embed_sentences tests/examples/prints_numbers tests/examples/embed_sentences.expected
                 $<TARGET_FILE:embed_sentences_small> --model tests/onnx/samples/encoder.onnx
                 --sentences "3 7 1 4, 2 9, 5 5 8 19 0 6")
set(prints_closure tests/examples/prints_numbers tests/examples/neighbours.expected)
set(closure examples/neighbours/closure.onnx)
add_example_test(from_c ${prints_closure} $<TARGET_FILE:from_c> ${closure})

# The first Python on the path may be a virtual environment's, which does not see the system's NumPy.
function(check_for_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(python_with_numpy python3 VALIDATOR check_for_numpy NO_CACHE)
if(python_with_numpy)
  add_example_test(from_python ${prints_closure} ${python_with_numpy} examples/neighbours/from_python.py
                   $<TARGET_FILE:closure_model> ${closure})
else()
  skip_tests("no Python has NumPy" examples/from_python)
endif()
if(TARGET from_fortran)
  add_example_test(from_fortran ${prints_closure} $<TARGET_FILE:from_fortran> ${closure})
else()
  skip_tests("there is no Fortran compiler" examples/from_fortran)
endif()
