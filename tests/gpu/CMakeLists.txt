# The suite runs on whatever device the machine has, which without a GPU is PoCL's. See docs/gpu.md.
find_package(OpenCL QUIET)
find_library(BLAS_LIBRARY blas)
if(NOT OpenCL_FOUND OR NOT BLAS_LIBRARY)
  skip_tests("OpenCL or BLAS is missing" gpu)
  return()
endif()

add_test_flags(gpu -O0 -DTEST_ON_GPU)
file(GLOB own_sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB samples CONFIGURE_DEPENDS ../oracle/*_test.cpp)
add_test_program(gpu ${own_sources} ../backend/programs_test.cpp FLAGS gpu UNITY)
add_test_program(gpu_oracle ${samples} FLAGS gpu UNITY)
target_link_libraries(gpu_test PRIVATE ${BLAS_LIBRARY})

add_custom_target(gpu_programs)
add_dependencies(gpu_programs gpu_test gpu_oracle_test gpu_step gpu_loop compile_for_cuda)

add_executable(compile_for_cuda compile_for_cuda.cpp)
target_include_directories(compile_for_cuda PRIVATE ..)
target_link_libraries(compile_for_cuda PRIVATE gpu_flags)
add_dependencies(testable compile_for_cuda)

# Each suite leaves its kernels' text in an empty cache, from which NVRTC then compiles it.
foreach(suite gpu gpu_oracle)
  set(cache ${CMAKE_CURRENT_BINARY_DIR}/${suite}_kernels)
  add_test_command(${suite} sh -c "rm -rf \"$0\" && exec \"$@\"" ${cache}
                   ${with_quick_pocl} STATIGRAD_CACHE_DIR=${cache} $<TARGET_FILE:${suite}_test>)
  add_test_command(${suite}/nvrtc $<TARGET_FILE:compile_for_cuda> ${cache})
  set_tests_properties(${suite} PROPERTIES FIXTURES_SETUP ${suite} COST 200)
  set_tests_properties(${suite}/nvrtc PROPERTIES FIXTURES_REQUIRED ${suite})
endforeach()
add_test_command(gpu/oclgrind tests/gpu/under_oclgrind $<TARGET_FILE:gpu_test> "[kernels]~[large]")
add_test_command(gpu/no_driver tests/gpu/without_drivers $<TARGET_FILE:gpu_test>)

# The stand-in has the file names of NVIDIA's driver and cuBLAS, and the program is linked to it, so dlopen finds it.
find_package(CUDAToolkit 12 QUIET)
if(TARGET CUDA::nvrtc AND TARGET CUDA::cublas)
  add_library(mock_cuda SHARED cuda_mock/mock.cpp)
  set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_link_libraries(mock_cuda PRIVATE gpu_flags PUBLIC CUDA::toolkit)
  add_custom_command(TARGET mock_cuda POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 libcublas.so.13)
  add_test_program(gpu_cuda_calls cuda_mock/calls.cpp FLAGS gpu)
  target_link_libraries(gpu_cuda_calls_test PRIVATE mock_cuda)
  add_test_command(gpu/cuda_calls ${CMAKE_COMMAND} -E env STATIGRAD_CACHE_DIR=
                   LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}:${CUDAToolkit_LIBRARY_DIR} $<TARGET_FILE:gpu_cuda_calls_test>)
else()
  skip_tests("the CUDA toolkit is missing" gpu/cuda_calls)
endif()
