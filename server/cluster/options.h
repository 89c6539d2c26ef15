// The --cluster.* flags. docs/cluster.md describes them.
#pragma once

#include <cstddef>
#include <string>

#include "base/clock.h"

namespace tocsin::server::cluster {

struct NatsOptions {
  std::string urls;  // with commas; empty for a single node
  std::string user;
  std::string password_file;
  std::string token_file;
  std::string credentials_file;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

struct ClusterOptions {
  NatsOptions nats;
  std::string node;
  std::string advertise_address;
  std::string peer_ca_file;
  std::string name = "tocsin";
  // These two count only when the cluster is new.
  int partitions = 12;
  int replicas = 3;

  size_t log_bytes = size_t{4} << 30;
  Millis replace_after = 10 * kMinute;
  bool adopt = false;

  bool enabled() const { return !nats.urls.empty(); }
};

}  // namespace tocsin::server::cluster
