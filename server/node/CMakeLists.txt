tocsin_library(node USES cluster operator)
target_link_libraries(tocsin_node
  PRIVATE PkgConfig::libxxhash PkgConfig::re2 absl::failure_signal_handler
          absl::stacktrace absl::symbolize)
