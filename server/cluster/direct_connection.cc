#include "server/cluster/direct_connection.h"

#include <utility>

namespace tocsin::server::cluster {

void DirectConnection::Want(std::string_view broker) {
  std::shared_ptr<Nats> old;  // closing it waits, so that comes after the lock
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

}  // namespace tocsin::server::cluster
