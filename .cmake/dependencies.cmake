# Sets statigrad_DEPENDENCIES to the targets that the headers use. The arguments (REQUIRED, QUIET) apply to Boost and
# Eigen; the rest are optional. The installed package runs this too, so that it adapts to the consumer's machine.
macro(statigrad_find_dependencies)
  # Some packages of Boost's headers, such as conda-forge's, have no CMake files.
  find_package(Boost 1.74 CONFIG QUIET)
  if(TARGET Boost::headers)
    set(statigrad_boost Boost::headers)
  else()
    find_path(STATIGRAD_BOOST_INCLUDE_DIR boost/mp11.hpp)
    set(statigrad_boost statigrad::boost)
    if(NOT STATIGRAD_BOOST_INCLUDE_DIR)
      find_package(Boost 1.74 CONFIG ${ARGN})  # for its error
    elseif(NOT TARGET statigrad::boost)
      add_library(statigrad::boost INTERFACE IMPORTED)
      target_include_directories(statigrad::boost INTERFACE ${STATIGRAD_BOOST_INCLUDE_DIR})
    endif()
  endif()
  find_package(Eigen3 CONFIG ${ARGN})  # Asking for 3.4 would refuse Eigen 5.
  find_package(OpenMP QUIET COMPONENTS CXX)
  find_package(ZLIB QUIET)
  find_package(nlohmann_json 3.9 CONFIG QUIET)

  set(statigrad_DEPENDENCIES ${statigrad_boost} Eigen3::Eigen)
  foreach(statigrad_optional IN ITEMS OpenMP::OpenMP_CXX ZLIB::ZLIB nlohmann_json::nlohmann_json)
    if(TARGET ${statigrad_optional})
      list(APPEND statigrad_DEPENDENCIES ${statigrad_optional})
    endif()
  endforeach()
endmacro()
