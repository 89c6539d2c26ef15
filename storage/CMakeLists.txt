tocsin_library(storage)
target_link_libraries(tocsin_storage
  PUBLIC tocsin_base
  PRIVATE PkgConfig::rocksdb PkgConfig::re2 PkgConfig::libxxhash)
