if(NOT MPI_FOUND)
  skip_tests("MPI is missing" mpi mpi/abort mpi/lifetime mpi/thread_level examples/fashion_mpi)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_test_program(mpi ${sources})
target_link_libraries(mpi_test PRIVATE MPI::MPI_CXX)

set(on_two_ranks ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
add_test_command(mpi ${on_two_ranks} $<TARGET_FILE:mpi_test>)
add_test_command(mpi/abort ${on_two_ranks} $<TARGET_FILE:mpi_test> "[abort]")
set_tests_properties(mpi/abort PROPERTIES PASS_REGULAR_EXPRESSION "rank 1: the disk is on fire")
add_test_command(mpi/lifetime ${on_two_ranks} $<TARGET_FILE:mpi_test> "[lifetime]")
add_test_command(mpi/thread_level ${CMAKE_COMMAND} -E env OMP_NUM_THREADS=2 ${on_two_ranks} $<TARGET_FILE:mpi_test> "[lifetime]")
set_tests_properties(mpi/thread_level PROPERTIES PASS_REGULAR_EXPRESSION "call MPI_Init_thread with MPI_THREAD_FUNNELED")
if(NOT TARGET OpenMP::OpenMP_CXX)
  set_tests_properties(mpi/thread_level PROPERTIES DISABLED ON)
endif()

# Both ranks write the same kernels into one cache, at about the same time.
if(TARGET gpu_test)
  add_test_command(mpi/gpu ${with_quick_pocl} STATIGRAD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels
                   ${on_two_ranks} $<TARGET_FILE:mpi_test> "[gpu]")
endif()

if(STATIGRAD_BUILD_EXAMPLES)
  # The last batch has one image for two ranks. Guessing would give an accuracy of 0.1.
  add_test_command(examples/fashion_mpi ${on_two_ranks} $<TARGET_FILE:fashion_mpi> --epochs 1 --samples 1473)
  set_tests_properties(examples/fashion_mpi PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy 0.[4-9]")
else()
  skip_tests("the examples are not built" examples/fashion_mpi)
endif()

get_directory_property(tests TESTS)
# A mistake in a collective call shows as a hang.
set_tests_properties(${tests} PROPERTIES TIMEOUT 300)
# Containers run as root, and often show fewer cores than there are ranks.
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT
             OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
             PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
