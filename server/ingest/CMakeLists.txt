tocsin_library(ingest USES net)
target_link_libraries(tocsin_ingest
  PUBLIC Boost::headers
  PRIVATE PkgConfig::simdjson PkgConfig::re2 PkgConfig::libxxhash PkgConfig::libcares
          PkgConfig::snappy OpenSSL::Crypto)
