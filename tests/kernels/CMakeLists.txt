# The kernels take their tiles from the target's vectors, so each width of vector runs different code.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)

function(add_kernel_test variant)
  add_test_flags(kernels_${variant} ${ARGN})
  add_test_program(kernels_${variant} ${sources} FLAGS kernels_${variant} UNITY)
  add_test_command(kernels_${variant} kernels_${variant}_test)
endfunction()

add_kernel_test(native -O2 -march=native)

if(has_address_sanitizer)
  add_kernel_test(sanitized -O1 -march=native ${sanitizers})
  set_tests_properties(kernels_sanitized PROPERTIES COST 40)
else()
  skip_tests("ASan or UBSan is missing" kernels_sanitized)
endif()

if(native_macros MATCHES __x86_64__)
  add_kernel_test(x86_64 -O1 -march=x86-64 -DSTATIGRAD_SINGLE_ISA)
else()
  skip_tests("this processor is not an x86-64" kernels_x86_64)
endif()

if(native_macros MATCHES __AVX512F__)
  add_kernel_test(x86_64_v3 -O1 -march=x86-64-v3)
else()
  skip_tests("without AVX-512, kernels_native runs the widest vectors that this would" kernels_x86_64_v3)
endif()
