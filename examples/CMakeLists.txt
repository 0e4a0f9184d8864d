# Each NAME.cpp is a program. Those named *_mpi.cpp are skipped without MPI.
find_package(CLI11 2 CONFIG REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

# Not optimised: none of it is in a training loop.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${support_sources})
target_compile_options(example_support PRIVATE -O0)
target_include_directories(example_support SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_link_libraries(example_support PUBLIC statigrad_strict PRIVATE CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT MPI_FOUND)
  list(FILTER sources EXCLUDE REGEX "_mpi\\.cpp$")
endif()

list(FILTER sources EXCLUDE REGEX "/embed_sentences\\.cpp$")

function(add_example name source)
  add_executable(${name} ${ARGN} ${source})
  target_compile_options(${name} PRIVATE -O3 -march=native)
  target_link_libraries(${name} PRIVATE example_support)
endfunction()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_example(${name} ${source})
  if(name MATCHES "_mpi$")
    target_link_libraries(${name} PRIVATE MPI::MPI_CXX)
  endif()
  add_dependencies(testable ${name})
endforeach()

# The compiler needs this model, so it is downloaded when the example is built, to where the example looks for it.
set(minilm $ENV{HOME}/.cache/statigrad/Xenova/all-MiniLM-L6-v2/onnx/model.onnx)
add_custom_target(download_minilm
  COMMAND sh -c [[test -e "$0" || { curl -fL# --create-dirs -o "$0.partial" "$1" && mv "$0.partial" "$0"; }]]
          ${minilm} https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${minilm} minilm.onnx
  BYPRODUCTS minilm.onnx VERBATIM)
add_example(embed_sentences embed_sentences.cpp EXCLUDE_FROM_ALL)
statigrad_import_onnx(embed_sentences ${CMAKE_CURRENT_BINARY_DIR}/minilm.onnx NAME Encoder)

add_subdirectory(neighbours)
