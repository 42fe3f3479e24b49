target_sources(nxa PRIVATE
  archive.cpp
  attribute_maker.cpp
  legacy.cpp
  members.cpp
  numpy_objects.cpp
  payload.cpp
  pickle.cpp
  plain_values.cpp
  tensors.cpp
  torch.cpp
  trail.cpp
)
