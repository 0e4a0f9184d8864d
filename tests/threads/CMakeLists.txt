links_with(has_thread_sanitizer -fsanitize=thread)
if(NOT has_thread_sanitizer)
  skip_tests("ThreadSanitizer is missing" threads)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_test_flags(threads -O1 -DSTATIGRAD_SINGLE_ISA -fsanitize=thread)
add_test_program(threads ${sources} FLAGS threads UNITY)
# GCC 12's ThreadSanitizer cannot cope with the address randomisation of recent kernels.
add_test_command(threads setarch --addr-no-randomize $<TARGET_FILE:threads_test>)
