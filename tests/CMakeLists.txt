add_subdirectory(fuzz)
add_subdirectory(library)
add_subdirectory(unit)
