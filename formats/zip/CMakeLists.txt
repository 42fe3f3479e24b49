target_sources(nxa PRIVATE member.cpp records.cpp store.cpp)
