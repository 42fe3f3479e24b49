target_sources(nxa PRIVATE member.cpp npz.cpp reader.cpp writer.cpp zip.cpp)
