tocsin_library(storage USES base)
target_link_libraries(tocsin_storage
  PRIVATE tocsin_messages PkgConfig::rocksdb PkgConfig::re2 PkgConfig::libxxhash PkgConfig::libzstd
          PkgConfig::libsodium PkgConfig::pugixml)
# At -O2, GCC vectorises only the loops whose length it knows.
target_compile_options(tocsin_storage PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
