target_sources(nxa PRIVATE
  checked_source.cpp
  detect.cpp
  draft.cpp
  ending.cpp
  formats.cpp
  input.cpp
  io.cpp
  join.cpp
  locator.cpp
  output.cpp
  read_back.cpp
  save.cpp
  stored_form.cpp
  variables.cpp
  verify.cpp
)
