target_sources(nxa PRIVATE cell.cpp csv.cpp parse.cpp records.cpp table.cpp)
