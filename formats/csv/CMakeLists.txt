target_sources(nxa PRIVATE
  cell.cpp columns.cpp csv.cpp parse.cpp records.cpp row_numbers.cpp rows.cpp table.cpp)
