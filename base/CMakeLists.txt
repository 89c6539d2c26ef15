tocsin_library(base)
target_link_libraries(tocsin_base
  PUBLIC absl::status absl::statusor absl::flat_hash_map absl::flat_hash_set absl::btree
         absl::synchronization absl::time absl::strings fmt::fmt Threads::Threads PkgConfig::libcurl
  PRIVATE spdlog::spdlog PkgConfig::yaml-cpp PkgConfig::icu-uc PkgConfig::simdjson OpenSSL::Crypto)
set_source_files_properties(version.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS TOCSIN_VERSION="${PROJECT_VERSION}")
