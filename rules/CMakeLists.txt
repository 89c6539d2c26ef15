tocsin_library(rules)
target_link_libraries(tocsin_rules
  PUBLIC tocsin_query tocsin_messages
  PRIVATE PkgConfig::libcurl OpenSSL::Crypto PkgConfig::re2 PkgConfig::simdjson
          PkgConfig::libxxhash)
