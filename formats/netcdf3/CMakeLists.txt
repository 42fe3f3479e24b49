target_sources(nxa PRIVATE header.cpp netcdf3.cpp placement.cpp source.cpp)
