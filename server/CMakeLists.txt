tocsin_library(server)
target_compile_definitions(tocsin_server PRIVATE TOCSIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(tocsin_server
  PUBLIC tocsin_rules tocsin_services
  PRIVATE Boost::headers PkgConfig::snappy PkgConfig::libzstd PkgConfig::simdjson ZLIB::ZLIB
          PkgConfig::re2 PkgConfig::libxxhash grpc++_reflection)
