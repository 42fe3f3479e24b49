include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nxa)

install(TARGETS nxa nxa_core EXPORT nxa-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY lib/include/ formats/include/ TYPE INCLUDE)
install(EXPORT nxa-targets NAMESPACE nxa:: DESTINATION ${package_dir})

write_basic_package_version_file(nxa-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/nxa-config.cmake ${PROJECT_BINARY_DIR}/nxa-config-version.cmake
        DESTINATION ${package_dir})

if(NXA_BUILD_APP)
  install(TARGETS nxa_app COMPONENT command)
  install(FILES formats/native/magic DESTINATION ${CMAKE_INSTALL_DATADIR}/nxa COMPONENT command)
  include(cmake/package.cmake)
endif()
