// What ties a data folder to one node of one cluster: the file cluster/IDENTITY.
#pragma once

#include <absl/hash/hash.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <string>

#include "server/auth/token_record.h"
#include "server/net/listen_address.h"

namespace tocsin::server::cluster {

inline std::string RandomId() { return RandomHex(16).value(); }
inline uint64_t RandomNumber() { return absl::HashOf(RandomId()); }

struct Identity {
  // Creates `folder` if it is missing, and keeps other processes out of it while this lives.
  // FailedPrecondition if it is another node's.
  static absl::StatusOr<Identity> Open(const std::filesystem::path& folder, std::string node);

  // Stores it, too.
  absl::Status SetCluster(std::string id);

  std::filesystem::path file;
  Descriptor lock;
  std::string node;
  std::string folder_id;   // tells a restart from another process of the same name
  std::string cluster_id;  // empty until it has joined one
};

}  // namespace tocsin::server::cluster
