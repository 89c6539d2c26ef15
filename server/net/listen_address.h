// The addresses that the two ports listen on.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace tocsin::server {

struct ListenAddress {
  std::string ip;  // numeric; IPv6 without brackets
  uint16_t port = 0;

  // Whether only this machine can connect.
  bool IsLoopback() const;
  std::string ToString() const;
};

// From "HOST:PORT" or "[IPV6]:PORT". A name is resolved once, to IPv4 if it has that, so that what
// is checked is what is bound. No host means every IPv4 interface; port 0, any free port.
absl::StatusOr<ListenAddress> ParseListenAddress(std::string_view text);

// Whether the text is a numeric IPv4 or IPv6 address, without brackets.
bool IsIpAddress(std::string_view text);

// A TCP socket that listens, and is closed on destruction unless it was released.
class ListeningSocket {
 public:
  // Fails with the system's reason, such as a port that is in use.
  static absl::StatusOr<ListeningSocket> Open(const ListenAddress& address);

  ListeningSocket(ListeningSocket&& other) noexcept;
  ListeningSocket& operator=(ListeningSocket&&) = delete;
  ~ListeningSocket();

  // With the port that was given.
  const ListenAddress& address() const { return address_; }
  bool is_ipv6() const { return address_.ip.find(':') != std::string::npos; }
  int Release();
  void Close();

 private:
  explicit ListeningSocket(ListenAddress address);

  ListenAddress address_;
  int descriptor_ = -1;
};

}  // namespace tocsin::server
