tocsin_library(query)
target_link_libraries(tocsin_query PUBLIC tocsin_storage PRIVATE PkgConfig::re2 PkgConfig::libxxhash)
