// Who makes a call, and what they may do.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tocsin::server {

// Stored as numbers. kAlerting includes kRead, and kAdmin includes all.
enum class Role { kWrite, kRead, kAlerting, kAdmin };

std::string_view Name(Role role);
absl::StatusOr<Role> ParseRole(std::string_view name);

// In a grant it stands for every workspace, present and future. No workspace has this name.
inline constexpr std::string_view kEveryWorkspace = "*";

struct Grant {
  Role role = Role::kRead;
  std::string workspace;

  bool operator==(const Grant&) const = default;
};

// Such as "read in team-a, write in *".
std::string FormatGrants(const std::vector<Grant>& grants);

struct Caller {
  // The token's name; empty for someone without a token.
  std::string name;
  std::vector<Grant> grants;
  // Whether the token was revoked or has expired since the call was let in, so that a stream must
  // end. Cheap and thread-safe; never null.
  std::function<bool()> withdrawn = [] { return false; };
  // Finds its stored token or session, but is no secret. Empty if it has neither.
  std::string credential_id;

  // Asked of kEveryWorkspace, only a grant for that counts.
  bool May(Role role, std::string_view workspace) const;
  bool MayAnywhere(Role role) const;

  // Unauthenticated if `withdrawn`.
  absl::Status CheckTokenValid() const;
  // `given`, or this caller's name if that is empty.
  std::string NameOr(const std::string& given) const { return given.empty() ? name : given; }
};

using CallerPtr = std::shared_ptr<const Caller>;

// Has no name, and may do everything.
const CallerPtr& AnonymousCaller();

// The name and grants as bytes, for storing or for passing a call on to another node.
std::string EncodeCaller(const Caller& caller);
absl::StatusOr<CallerPtr> DecodeCaller(std::string_view bytes);

}  // namespace tocsin::server
