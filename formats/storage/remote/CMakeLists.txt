# These libraries are loaded on first use, so only their headers are needed.
find_path(NXA_CURL_INCLUDE_DIR curl/curl.h REQUIRED)
find_path(NXA_EXPAT_INCLUDE_DIR expat.h REQUIRED)
find_path(NXA_OPENSSL_INCLUDE_DIR openssl/hmac.h REQUIRED)
target_include_directories(nxa SYSTEM PRIVATE
  ${NXA_CURL_INCLUDE_DIR} ${NXA_EXPAT_INCLUDE_DIR} ${NXA_OPENSSL_INCLUDE_DIR})

target_sources(nxa PRIVATE
  aws_settings.cpp
  exchange.cpp
  folder_upload.cpp
  http.cpp
  hub.cpp
  object.cpp
  reader.cpp
  remote.cpp
  s3.cpp
  service.cpp
  signature.cpp
  undo.cpp
  upload.cpp
  url.cpp
  xml.cpp
)
