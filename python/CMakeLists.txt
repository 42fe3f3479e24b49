# The wheel, which pip builds through pyproject.toml: the module, the command and its manual.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(nxa_python NB_SUPPRESS_WARNINGS module.cpp values.cpp watched.cpp)
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nxa_python PROPERTIES OUTPUT_NAME _nxa)
target_include_directories(nxa_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(nxa_python PRIVATE nxa)
target_link_options(nxa_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS nxa_python DESTINATION nxa)

install(TARGETS nxa_app DESTINATION ${SKBUILD_SCRIPTS_DIR})
foreach(module nxa_openmpi nxa_mpich)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR}/nxa)
  endif()
endforeach()
foreach(section 1 3 5 7)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man/ DESTINATION ${SKBUILD_DATA_DIR}/share/man/man${section}
          FILES_MATCHING PATTERN "*.${section}" PATTERN CMakeFiles EXCLUDE)
endforeach()
