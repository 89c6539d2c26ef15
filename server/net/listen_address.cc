#include "server/net/listen_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

absl::StatusOr<AddressList> LookUp(const std::string& host, uint16_t port) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return InvalidArgument("cannot resolve {}: {}", Quote(host), gai_strerror(error));
  }
  return AddressList(found, &freeaddrinfo);
}

absl::StatusOr<ListenAddress> ToNumeric(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (const int error = getnameinfo(address, size, host.data(), host.size(), port.data(),
                                    port.size(), NI_NUMERICHOST | NI_NUMERICSERV)) {
    return Internal("cannot print an address: {}", gai_strerror(error));
  }
  return ListenAddress{host.data(), static_cast<uint16_t>(ParseInt(port.data()).value_or(0))};
}

}  // namespace

bool ListenAddress::IsLoopback() const {
  constexpr uint8_t kLoopbackNet = 127;
  if (in_addr v4{}; inet_pton(AF_INET, ip.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> 24 == kLoopbackNet;
  }
  in6_addr v6{};
  return inet_pton(AF_INET6, ip.c_str(), &v6) == 1 &&
         (IN6_IS_ADDR_LOOPBACK(&v6) ||
          (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == kLoopbackNet));
}

std::string ListenAddress::ToString() const {
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port)
                                           : fmt::format("[{}]:{}", ip, port);
}

absl::StatusOr<ListenAddress> ParseListenAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::optional<int64_t> port =
      colon == std::string_view::npos ? std::nullopt : ParseInt(text.substr(colon + 1));
  if (!port || *port < 0 || *port > UINT16_MAX ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    return InvalidArgument("{} is not HOST:PORT, such as 127.0.0.1:9480 or [::1]:9480",
                           Quote(text));
  }
  if (bracketed) host = host.substr(1, host.size() - 2);
  ASSIGN_OR_RETURN(const AddressList found,
                   LookUp(host.empty() ? "0.0.0.0" : std::string(host), *port));
  const addrinfo* chosen = found.get();
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found.get();
  return ToNumeric(chosen->ai_addr, chosen->ai_addrlen);
}

bool IsIpAddress(std::string_view text) {
  const std::string terminated(text);
  in6_addr parsed{};
  return inet_pton(AF_INET, terminated.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, terminated.c_str(), &parsed) == 1;
}

absl::StatusOr<ListeningSocket> ListeningSocket::Open(const ListenAddress& address) {
  ASSIGN_OR_RETURN(const AddressList found, LookUp(address.ip, address.port));
  ListeningSocket opened(address);
  const int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  opened.descriptor_ = descriptor;
  // Without SO_REUSEADDR a restart would have to wait for the old connections to time out.
  const int on = 1;
  sockaddr_storage bound{};
  socklen_t size = sizeof(bound);
  if (descriptor < 0 || setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(descriptor, found->ai_addr, found->ai_addrlen) != 0 ||
      listen(descriptor, SOMAXCONN) != 0 ||
      getsockname(descriptor, reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    const std::string reason = std::system_category().message(errno);
    return FailedPrecondition("cannot listen on {}: {}", address.ToString(), reason);
  }
  ASSIGN_OR_RETURN(opened.address_, ToNumeric(reinterpret_cast<sockaddr*>(&bound), size));
  return opened;
}

ListeningSocket::ListeningSocket(ListenAddress address) : address_(std::move(address)) {}

ListeningSocket::ListeningSocket(ListeningSocket&& other) noexcept
    : address_(std::move(other.address_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

ListeningSocket::~ListeningSocket() { Close(); }

void ListeningSocket::Close() {
  if (descriptor_ >= 0) close(Release());
}

int ListeningSocket::Release() { return std::exchange(descriptor_, -1); }

}  // namespace tocsin::server
