# `cpack` makes a .deb and a tarball of the command, with its manual and completions. The
# tarball holds the MPI modules too, and each of those has a .deb of its own.
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT command)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_COMPONENTS_ALL command)
foreach(kind openmpi mpich)
  if(TARGET nxa_${kind})
    list(APPEND CPACK_COMPONENTS_ALL ${kind})
    string(TOUPPER ${kind} upper)
    set(CPACK_DEBIAN_${upper}_PACKAGE_DEPENDS "nxa (= ${PROJECT_VERSION})")
  endif()
endforeach()
set(CPACK_INSTALL_CMAKE_PROJECTS "")
foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} nxa ${component} /)
  string(TOUPPER ${component} upper)
  set(CPACK_COMPONENTS_${upper} ${component})
endforeach()
set(CPACK_PACKAGE_CONTACT "The nxa authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "slice, transform and inspect arrays of any size")
set(CPACK_PACKAGE_DESCRIPTION
    "nxa sends n-dimensional arrays from npy, HDF5, safetensors, Zarr and other
files through pipelines, in bounded memory. It also converts, summarises,
compares and plots them.")
set(CPACK_PACKAGE_FILE_NAME nxa-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME nxa)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded on first use, so nothing links to them.
set(CPACK_DEBIAN_COMMAND_PACKAGE_RECOMMENDS
    "ca-certificates, libcurl4, libexpat1, libisal2, libopenblas0, libssl3, libtiff6")
set(CPACK_DEBIAN_COMMAND_PACKAGE_SUGGESTS
    "bash-completion, nxa-openmpi | nxa-mpich, ocl-icd-libopencl1")
include(CPack)
