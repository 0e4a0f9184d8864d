# Install rules: the headers, a CMake package, a pkg-config file, and CPack archives of them. All can be relocated.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/statigrad)
install(DIRECTORY include/statigrad TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS statigrad statigrad_gpu statigrad_onnx EXPORT statigrad-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT statigrad-targets NAMESPACE statigrad:: DESTINATION ${package_folder})
write_basic_package_version_file(statigrad-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES .cmake/statigrad-config.cmake .cmake/dependencies.cmake .cmake/import_onnx.cmake .cmake/onnx_importer.cpp
              ${PROJECT_BINARY_DIR}/statigrad-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH includedir_from_pkgconfig ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(TARGET ZLIB::ZLIB)
  set(pkgconfig_file_requirements ", zlib")
endif()
configure_file(.cmake/statigrad.pc.in statigrad.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/statigrad.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME statigrad-${PROJECT_VERSION})
  set(CPACK_PACKAGE_CONTACT "The statigrad authors")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_IGNORE_FILES /\\\\.git/ /build/)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost1.81-dev | libboost-dev, libeigen3-dev, zlib1g-dev")
  include(CPack)
endif()
