# Each NAME.cpp is a program, built as a user who wants speed would build it. peers/imported.py builds imported.cpp.
unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY)

function(add_benchmark name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O3 ${ARGN})
  target_include_directories(${name} PRIVATE ..)
  target_link_libraries(${name} PRIVATE statigrad_strict)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources step_time.cpp gpu_step.cpp gpu_loop.cpp imported.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_benchmark(${name} ${source} -march=native)
endforeach()

# A program for each workload, and a script of this name that runs the one that its first argument names.
function(add_step_time name source)
  add_custom_target(${name})
  foreach(workload Tiny Mlp Cnn Autoencoder Resnet Gpt Pinn Forces Fluid Lstm Mobile Unet)
    string(TOLOWER ${name}_${workload} program)
    add_benchmark(${program} ${source} -DWORKLOAD=${workload} ${ARGN})
    add_dependencies(${name} ${program})
  endforeach()
  file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name} CONTENT "#!/bin/sh\nexec \"$0_$1\" \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()
add_step_time(step_time step_time.cpp -march=native)
add_step_time(step_time_portable step_time.cpp)

# These may be carried to another machine, and their host code is little.
add_step_time(gpu_step gpu_step.cpp -O1 -DSTATIGRAD_SINGLE_ISA)
add_benchmark(gpu_loop gpu_loop.cpp -O1 -DSTATIGRAD_SINGLE_ISA)

add_benchmark(decoder_float decoder.cpp -march=native -DWEIGHT_TYPE=float)
add_benchmark(decoder_float16 decoder.cpp -march=native -DWEIGHT_TYPE=sg::float16)
