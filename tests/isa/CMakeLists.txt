# A file that leaves the choice of kernels to run time, and one that names this processor, linked in both orders.
if(NOT native_macros MATCHES __x86_64__ OR NOT native_macros MATCHES __AVX__)
  skip_tests("this processor is not an x86-64 with AVX" isa)
  return()
endif()

foreach(name portable native)
  add_library(isa_${name} OBJECT ${name}.cpp)
  target_compile_options(isa_${name} PRIVATE -O1)
  target_link_libraries(isa_${name} PRIVATE statigrad_strict)
  set(${name} $<TARGET_OBJECTS:isa_${name}>)
endforeach()
target_compile_options(isa_native PRIVATE -march=native)

add_executable(isa_portable_first ${portable} ${native})
add_executable(isa_native_first ${native} ${portable})
foreach(program isa_portable_first isa_native_first)
  target_link_libraries(${program} PRIVATE statigrad_strict)
  add_dependencies(testable ${program})
endforeach()

add_test_command(isa tests/isa/check.py ${portable} ${native} $<TARGET_FILE:isa_portable_first>
                 $<TARGET_FILE:isa_native_first>)

if(native_macros MATCHES __AVX2__ AND native_macros MATCHES __FMA__)
  add_test_flags(intel -O3 -march=x86-64-v3 -mtune=icelake-server)
  add_test_program(intel_tuning intel_tuning_test.cpp FLAGS intel)
  add_test_command(isa/intel_tuning intel_tuning_test)
endif()
