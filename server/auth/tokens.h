// Checks the token of every call against the stored tokens, which it holds in memory.
//
// Start here in server/auth. policy.h says which role each route and RPC needs, token_store.h
// creates and revokes tokens, and token_record.h stores them. People sign in with oidc/provider.h,
// and then have one of sessions.h in place of a token.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <filesystem>
#include <limits>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "server/auth/token_file.h"
#include "server/net/authorizer.h"
#include "storage/key_value_store.h"

namespace tocsin::server {

struct OidcConfig;

// Thread-safe. Once a token was made, or is in a file, or people can sign in, every call but the
// public ones needs a token or session. Before that, clients on loopback may do everything, and
// others only if `open_beyond_loopback`.
class Tokens final : public Authorizer {
 public:
  // `clock` must outlive this and every caller that it lets in.
  Tokens(const Clock& clock, bool open_beyond_loopback, std::vector<FileToken> from_files = {})
      : clock_(clock),
        open_beyond_loopback_(open_beyond_loopback),
        from_files_(std::move(from_files)) {}

  // Replaces what it knows, and withdraws the callers whose token no longer holds. Until the first
  // success, every call but the public ones is Unavailable.
  absl::Status Load(const KeyValueStore& state);

  // Null if people cannot sign in. Sessions get the roles that it gives them.
  void SetOidc(std::shared_ptr<const OidcConfig> config);
  std::shared_ptr<const OidcConfig> oidc() const;

  // For a node of a cluster, which may miss a revocation. Once `time` has passed without another
  // call of this, calls with a stored token or a session are Unavailable.
  void TrustFor(Millis time);

  // The caller with that Caller::credential_id, whom another node has let in. Null if this node
  // has no such token or session.
  CallerPtr Find(std::string_view credential_id) const;

  // A write that names no workspace goes to the only one to which its token may write, if there is
  // just one. Any other call that names none goes to the default workspace.
  absl::StatusOr<Admitted> Admit(std::string_view operation,
                                 const std::optional<std::string>& workspace,
                                 const Credentials& credentials) const override;

 private:
  struct Stored;
  struct Known;

  void Publish(std::shared_ptr<const Stored> stored) ABSL_EXCLUSIVE_LOCKS_REQUIRED(load_mutex_);
  std::shared_ptr<const Known> known() const;
  absl::StatusOr<CallerPtr> Identify(const Credentials& credentials) const;

  const Clock& clock_;
  const bool open_beyond_loopback_;
  const std::vector<FileToken> from_files_;
  std::atomic<Millis> trusted_until_ = std::numeric_limits<Millis>::max();  // by the steady clock
  // Held throughout Load, so that an older reading never replaces a newer one.
  absl::Mutex load_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Known> known_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const OidcConfig> oidc_ ABSL_GUARDED_BY(mutex_);
};

// Whether a token was ever made in a data folder that no server has open. False for a folder that
// is missing or new, in which nothing is created.
absl::StatusOr<bool> FolderHasTokens(const std::filesystem::path& data_folder);

}  // namespace tocsin::server
