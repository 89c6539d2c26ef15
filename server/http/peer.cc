#include "server/http/peer.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>

#include "base/status.h"
#include "base/time_text.h"

namespace tocsin::server {
namespace {

Millis SteadyMillis() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

}  // namespace

bool Peer::HasLeft() const {
  constexpr Millis kLookEvery = 10;  // spares eager callers most system calls
  if (const Millis now = SteadyMillis(); now >= next_look_) {
    next_look_ = now + kLookEvery;
    pollfd watched = {.fd = descriptor_, .events = POLLRDHUP};
    if (poll(&watched, 1, 0) > 0) hung_up_ = true;
  }
  return hung_up_ || stopping_;
}

absl::Status Peer::Send(std::string_view bytes) const {
  constexpr int kLookForStopEvery = 100;
  Millis last_progress = SteadyMillis();
  while (!bytes.empty()) {
    if (stopping_) return Cancelled("the server is stopping");
    const ssize_t sent = send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
      last_progress = SteadyMillis();
    } else if (errno != EAGAIN && errno != EINTR) {
      return Cancelled("the client left");
    } else if (SteadyMillis() - last_progress >= stall_timeout_) {
      return Cancelled("the client read nothing for {}", FormatDuration(stall_timeout_));
    } else {
      pollfd watched = {.fd = descriptor_, .events = POLLOUT};
      poll(&watched, 1, kLookForStopEvery);
    }
  }
  return absl::OkStatus();
}

}  // namespace tocsin::server
