#include "server/cluster/direct_connection.h"

#include <utility>

namespace tocsin::server::cluster {

// Throughout, a connection is closed after the lock is released, since closing waits.

void DirectConnection::Want(std::string_view broker) {
  std::shared_ptr<Nats> old;
  const std::lock_guard lock(mutex_);
  if (wanted_ == broker) return;
  wanted_ = broker;
  old.swap(connection_);
}

void DirectConnection::Maintain(Millis now) {
  constexpr Millis kPauseBetweenTries = 30 * kSecond;
  std::unique_lock lock(mutex_);
  if (connection_ != nullptr || wanted_.empty()) return;
  if (wanted_ == tried_ && now - tried_at_ < kPauseBetweenTries) return;
  tried_ = wanted_;
  tried_at_ = now;
  lock.unlock();
  absl::StatusOr<std::unique_ptr<Nats>> opened = nats_.ConnectTo(tried_);
  const std::lock_guard again(mutex_);
  if (opened.ok() && wanted_ == tried_) connection_ = *std::move(opened);
}

std::shared_ptr<Nats> DirectConnection::Get() const {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Nats> connection = connection_;
  lock.unlock();
  return connection != nullptr && connection->Health().ok() ? connection : nullptr;
}

void DirectConnection::Drop() {
  std::shared_ptr<Nats> old;
  const std::lock_guard lock(mutex_);
  old.swap(connection_);
}

}  // namespace tocsin::server::cluster
