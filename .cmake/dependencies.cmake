# Sets statigrad_DEPENDENCIES to the targets that the headers use, statigrad_ONNX_DEPENDENCIES to those of
# statigrad::onnx, and statigrad_boost to Boost's. The arguments (REQUIRED, QUIET) apply to Boost and Eigen; the rest are
# optional. The installed package runs this too, so that it adapts to the consumer's machine.
#
# A target that the consumer already has is used as it is. This is a function, so that the variables which the packages
# set, such as Boost_LIBRARIES, do not replace the consumer's.
function(statigrad_find_dependencies)
  if(NOT TARGET Boost::headers)
    find_package(Boost 1.74 CONFIG QUIET)
  endif()
  if(TARGET Boost::headers)
    set(statigrad_boost Boost::headers)
  else()
    # Some packages of Boost's headers, such as conda-forge's, have no CMake files.
    find_path(STATIGRAD_BOOST_INCLUDE_DIR boost/mp11.hpp)
    set(statigrad_boost statigrad::boost)
    if(NOT STATIGRAD_BOOST_INCLUDE_DIR)
      find_package(Boost 1.74 CONFIG ${ARGN})  # for its error
    elseif(NOT TARGET statigrad::boost)
      add_library(statigrad::boost INTERFACE IMPORTED)
      target_include_directories(statigrad::boost INTERFACE ${STATIGRAD_BOOST_INCLUDE_DIR})
    endif()
  endif()
  if(NOT TARGET Eigen3::Eigen)
    find_package(Eigen3 CONFIG ${ARGN})  # Asking for 3.4 would refuse Eigen 5.
  endif()
  if(NOT TARGET OpenMP::OpenMP_CXX)
    find_package(OpenMP QUIET COMPONENTS CXX)
  endif()
  if(NOT TARGET ZLIB::ZLIB)
    find_package(ZLIB QUIET)
  endif()
  # No header needs it, but the tests and an example do, and the target of release 0.1 brought it.
  if(NOT TARGET nlohmann_json::nlohmann_json)
    find_package(nlohmann_json 3.9 CONFIG QUIET)
  endif()

  # It has no CMake files.
  find_path(STATIGRAD_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  if(STATIGRAD_PROTOZERO_INCLUDE_DIR)
    if(NOT TARGET statigrad::protozero)
      add_library(statigrad::protozero INTERFACE IMPORTED)
      target_include_directories(statigrad::protozero INTERFACE ${STATIGRAD_PROTOZERO_INCLUDE_DIR})
    endif()
    set(statigrad_ONNX_DEPENDENCIES statigrad::protozero PARENT_SCOPE)
  endif()

  set(statigrad_DEPENDENCIES ${statigrad_boost} Eigen3::Eigen)
  foreach(optional IN ITEMS OpenMP::OpenMP_CXX ZLIB::ZLIB nlohmann_json::nlohmann_json)
    if(TARGET ${optional})
      list(APPEND statigrad_DEPENDENCIES ${optional})
    endif()
  endforeach()
  set(statigrad_DEPENDENCIES ${statigrad_DEPENDENCIES} PARENT_SCOPE)
  set(statigrad_boost ${statigrad_boost} PARENT_SCOPE)
endfunction()
