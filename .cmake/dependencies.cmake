# Sets statigrad_DEPENDENCIES to the targets that the headers use. The arguments (REQUIRED, QUIET) apply to Boost and
# Eigen; the rest are optional. The installed package runs this too, so that it adapts to the consumer's machine.
macro(statigrad_find_dependencies)
  find_package(Boost 1.74 CONFIG ${ARGN})
  find_package(Eigen3 CONFIG ${ARGN})  # Asking for 3.4 would refuse Eigen 5.
  find_package(OpenMP QUIET COMPONENTS CXX)
  find_package(ZLIB QUIET)
  find_package(nlohmann_json 3.9 CONFIG QUIET)

  set(statigrad_DEPENDENCIES Boost::headers Eigen3::Eigen)
  foreach(statigrad_optional IN ITEMS OpenMP::OpenMP_CXX ZLIB::ZLIB nlohmann_json::nlohmann_json)
    if(TARGET ${statigrad_optional})
      list(APPEND statigrad_DEPENDENCIES ${statigrad_optional})
    endif()
  endforeach()
endmacro()
