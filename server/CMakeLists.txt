tocsin_library(server)
target_compile_definitions(tocsin_server PRIVATE TOCSIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(tocsin_server
  PUBLIC tocsin_rules tocsin_services
  PRIVATE Boost::headers PkgConfig::snappy PkgConfig::libzstd PkgConfig::simdjson ZLIB::ZLIB
          PkgConfig::re2 PkgConfig::libxxhash grpc++_reflection)

add_executable(tocsin main.cc)
target_compile_options(tocsin PRIVATE ${TOCSIN_WARNINGS})
# CLI11 runs once, and optimising its templates would take longer than any other file.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(tocsin PRIVATE tocsin_server)
if(NOT TOCSIN_SANITIZE)
  target_link_libraries(tocsin PRIVATE PkgConfig::jemalloc)
endif()
