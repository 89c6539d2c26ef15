// A second connection, to the broker that leads the log of samples. Any other broker would have to
// pass each append and its reply on.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

// Thread-safe, but calls of Maintain must not overlap.
class DirectConnection {
 public:
  // `nats` must outlive it.
  explicit DirectConnection(Nats& nats) : nats_(nats) {}

  // Names the broker that leads now.
  void Want(std::string_view broker);
  // Connects if need be, which may take seconds. `now` is by a steady clock.
  void Maintain(Millis now);

  // Null unless it is up, and leads to the broker that is wanted.
  std::shared_ptr<Nats> Get() const;
  // After a request on it has failed, when that broker may no longer lead.
  void Drop() { Want(""); }

 private:
  Nats& nats_;
  std::string tried_;  // these two belong to Maintain
  Millis tried_at_ = 0;

  mutable std::mutex mutex_;
  std::string wanted_;
  std::shared_ptr<Nats> connection_;
};

}  // namespace tocsin::server::cluster
