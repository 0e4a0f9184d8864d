# statigrad_import_onnx(TARGET FILE NAME Net) lets TARGET include <Net.hpp>, which defines the layer ::Net for an ONNX
# model. The header is written when TARGET is built, and again if the file changes.
#
# The importer is built from source. To cross-compile, set STATIGRAD_ONNX_IMPORTER to one that runs on the build machine.
function(statigrad_import_onnx target file)
  cmake_parse_arguments(PARSE_ARGV 2 with "" NAME "")
  if(NOT with_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$" OR DEFINED with_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: statigrad_import_onnx(TARGET FILE NAME Net), where Net can name a C++ struct")
  endif()
  if(NOT STATIGRAD_PROTOZERO_INCLUDE_DIR)
    message(FATAL_ERROR "statigrad_import_onnx needs the headers of protozero: install libprotozero-dev, or set "
                        "STATIGRAD_PROTOZERO_INCLUDE_DIR to the folder that holds protozero/.")
  endif()

  set(importer ${STATIGRAD_ONNX_IMPORTER})
  if(NOT importer)
    set(importer statigrad_onnx_importer)
    if(NOT TARGET ${importer})
      add_executable(${importer} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/onnx_importer.cpp)
      target_link_libraries(${importer} PRIVATE statigrad::onnx)
      target_compile_options(${importer} PRIVATE -O0)  # It takes far longer to optimise than to run.
    endif()
  endif()

  cmake_path(ABSOLUTE_PATH file)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_onnx)
  set(header ${folder}/${with_NAME}.hpp)
  # A model that has only been trained further gives the same header, and then nothing is compiled again.
  add_custom_command(OUTPUT ${header}.new BYPRODUCTS ${header}
                     COMMAND ${importer} ${file} ${with_NAME} ${header}.new
                     COMMAND ${CMAKE_COMMAND} -E copy_if_different ${header}.new ${header}
                     DEPENDS ${file} ${importer} COMMENT "Importing ${with_NAME} from ONNX" VERBATIM)
  file(MAKE_DIRECTORY ${folder})
  add_custom_target(${target}_imports_${with_NAME} DEPENDS ${header}.new)
  add_dependencies(${target} ${target}_imports_${with_NAME})

  # target_link_libraries would clash with a project that calls it without keywords.
  foreach(prefix IN ITEMS "" INTERFACE_)
    set_property(TARGET ${target} APPEND PROPERTY ${prefix}INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${folder}>)
    set_property(TARGET ${target} APPEND PROPERTY ${prefix}LINK_LIBRARIES $<BUILD_INTERFACE:statigrad::onnx>)
  endforeach()
endfunction()
