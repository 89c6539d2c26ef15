#include "server/auth/tokens.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/wakeup.h"
#include "server/auth/policy.h"
#include "server/auth/sessions.h"
#include "server/auth/token_record.h"
#include "storage/data_folder.h"
#include "storage/workspace.h"

namespace tocsin::server {
namespace {

constexpr ErrorMaker NotSignedIn{absl::StatusCode::kUnauthenticated};

// The first half of a hash finds the token; the whole is then compared in constant time.
std::string_view IndexOfHash(std::string_view hash) { return hash.substr(0, kSecretHashBytes / 2); }

absl::StatusOr<std::string> SecretIn(std::string_view authorization) {
  const std::string_view header = Trim(authorization);
  const std::string scheme = ToLower(header.substr(0, header.find(' ')));
  const std::string_view value = Trim(header.substr(scheme.size()));
  if (scheme == "bearer") return std::string(value);
  if (std::string pair; scheme == "basic" && absl::Base64Unescape(ToAbsl(value), &pair)) {
    // A password that is read from a file often brings its line end along.
    return std::string(Trim(std::string_view(pair).substr(pair.find(':') + 1)));
  }
  return NotSignedIn(
      "this server needs a token, as `Authorization: Bearer TOKEN` or as the password of basic "
      "authentication; `tocsin token create` makes one");
}

std::string_view WorkspaceForWrites(const Caller& caller) {
  std::set<std::string_view> writable;
  for (const Grant& grant : caller.grants) {
    if (caller.May(Role::kWrite, grant.workspace)) writable.insert(grant.workspace);
  }
  const bool has_one = writable.size() == 1 && *writable.begin() != kEveryWorkspace;
  return has_one ? *writable.begin() : kDefaultWorkspace;
}

}  // namespace

struct Tokens::Stored {
  std::vector<state::Token> tokens;  // those from files too
  std::vector<state::Session> sessions;
};

// Immutable once it is published, apart from the flags.
struct Tokens::Known {
  struct Entry {
    state::Token token;
    // Ends the calls that were let in. It is kept from one Load to the next.
    std::shared_ptr<std::atomic<bool>> ended;
    CallerPtr caller;
  };

  const Entry* Find(std::string_view hash) const {
    const auto found = entries.find(IndexOfHash(hash));
    if (found == entries.end()) return nullptr;
    const std::string& stored = found->second.token.secret_hash();
    return CRYPTO_memcmp(stored.data(), hash.data(), stored.size()) == 0 ? &found->second : nullptr;
  }

  std::shared_ptr<const Stored> stored;
  bool needs_sign_in = false;
  Entry anonymous;
  StringMap<Entry> entries;  // by IndexOfHash
};

absl::Status Tokens::Load(const KeyValueStore& state) {
  const absl::MutexLock load_lock(&load_mutex_);
  ASSIGN_OR_RETURN(std::vector<state::Token> tokens, ReadTokens(state));
  for (const FileToken& given : from_files_) {
    state::Token& token = tokens.emplace_back();
    token.set_name(given.name);
    token.set_secret_hash(given.secret_hash);
    state::Token::Grant& grant = *token.add_grants();
    grant.set_role(static_cast<uint32_t>(given.role));
    grant.set_workspace(std::string(kEveryWorkspace));
  }
  ASSIGN_OR_RETURN(std::vector<state::Session> sessions, ReadSessions(state));
  Publish(std::make_shared<const Stored>(Stored{std::move(tokens), std::move(sessions)}));
  return absl::OkStatus();
}

void Tokens::SetOidc(std::shared_ptr<const OidcConfig> config) {
  const absl::MutexLock load_lock(&load_mutex_);
  {
    const absl::MutexLock lock(&mutex_);
    oidc_ = std::move(config);
  }
  if (const std::shared_ptr<const Known> current = known()) Publish(current->stored);
}

std::shared_ptr<const OidcConfig> Tokens::oidc() const {
  const absl::ReaderMutexLock lock(&mutex_);
  return oidc_;
}

void Tokens::Publish(std::shared_ptr<const Stored> stored) {
  const auto entry_for = [this](const state::Token& token, Caller caller,
                                const Known::Entry* earlier, bool ended) {
    const auto flag =
        earlier && !*earlier->ended ? earlier->ended : std::make_shared<std::atomic<bool>>();
    *flag = ended;
    if (std::ranges::count(from_files_, token.secret_hash(), &FileToken::secret_hash) == 0) {
      caller.credential_id = IndexOfHash(token.secret_hash());
    }
    caller.withdrawn = [flag, expires_at = token.expires_at(), &clock = clock_] {
      return *flag || (expires_at != 0 && clock.Now() >= expires_at);
    };
    return Known::Entry{token, flag, std::make_shared<const Caller>(std::move(caller))};
  };
  const std::shared_ptr<const Known> before = known();
  auto next = std::make_shared<Known>();
  const std::shared_ptr<const OidcConfig> config = oidc();
  next->stored = std::move(stored);
  next->needs_sign_in = config != nullptr || !next->stored->tokens.empty();
  next->anonymous =
      entry_for({}, *AnonymousCaller(), before ? &before->anonymous : nullptr, next->needs_sign_in);
  for (const state::Session& session : next->stored->sessions) {
    Caller caller = {session.name(), GrantsOf(session, config.get())};
    if (caller.grants.empty()) continue;
    state::Token token;
    token.set_secret_hash(session.secret_hash());
    token.set_expires_at(session.expires_at());
    const Known::Entry* earlier = before ? before->Find(token.secret_hash()) : nullptr;
    // Calls that were let in under other roles end.
    if (earlier && earlier->caller->grants != caller.grants) *earlier->ended = true;
    next->entries.emplace(IndexOfHash(token.secret_hash()),
                          entry_for(token, std::move(caller), earlier, false));
  }
  for (const state::Token& token : next->stored->tokens) {
    const Known::Entry* earlier = before ? before->Find(token.secret_hash()) : nullptr;
    next->entries.emplace(
        IndexOfHash(token.secret_hash()),
        entry_for(token, {token.name(), GrantsOf(token)}, earlier, IsRevoked(token)));
  }
  if (before) {
    for (const auto& [index, entry] : before->entries) {
      if (!next->entries.contains(index)) *entry.ended = true;
    }
  }
  const absl::MutexLock lock(&mutex_);
  known_ = std::move(next);
}

void Tokens::TrustFor(Millis time) { trusted_until_ = SteadyNow() + time; }

CallerPtr Tokens::Find(std::string_view credential_id) const {
  const std::shared_ptr<const Known> current = known();
  if (current == nullptr) return nullptr;
  const auto found = current->entries.find(credential_id);
  return found != current->entries.end() ? found->second.caller : nullptr;
}

absl::StatusOr<Admitted> Tokens::Admit(std::string_view operation,
                                       const std::optional<std::string>& workspace,
                                       const Credentials& credentials) const {
  static const CallerPtr kNobody = std::make_shared<const Caller>();
  Admitted admitted = {kNobody, workspace.value_or(std::string(kDefaultWorkspace))};
  const Requirement needed = RequirementOf(operation);
  if (needed.scope == Requirement::Scope::kPublic) return admitted;
  ASSIGN_OR_RETURN(admitted.caller, Identify(credentials));
  if (!workspace && needed.role == Role::kWrite) {
    admitted.workspace = WorkspaceForWrites(*admitted.caller);
  }
  RETURN_IF_ERROR(needed.Check(*admitted.caller, admitted.workspace));
  return admitted;
}

std::shared_ptr<const Tokens::Known> Tokens::known() const {
  const absl::ReaderMutexLock lock(&mutex_);
  return known_;
}

absl::StatusOr<CallerPtr> Tokens::Identify(const Credentials& credentials) const {
  const std::shared_ptr<const Known> current = known();
  if (current == nullptr) return Unavailable("the server has not read its tokens yet; try again");
  if (!current->needs_sign_in) {
    if (credentials.from_loopback || open_beyond_loopback_) return current->anonymous.caller;
    return NotSignedIn(
        "this server has no token yet, and serves only its own machine; there, run `tocsin token "
        "create admin --role admin --all-workspaces`");
  }
  ASSIGN_OR_RETURN(const std::string secret, SecretIn(credentials.authorization));
  const Known::Entry* entry = current->Find(HashSecret(secret));
  if (secret.starts_with(kSessionSecretPrefix) &&
      (entry == nullptr || IsExpired(entry->token, clock_.Now()))) {
    return NotSignedIn("the session has ended; sign in again");
  }
  if (entry == nullptr) {
    if (secret.starts_with(kSecretPrefix) || !from_files_.empty()) {
      return NotSignedIn("this server has no such token");
    }
    return NotSignedIn("that is not a token: those start with {}", kSecretPrefix);
  }
  const state::Token& token = entry->token;
  if (IsRevoked(token)) return NotSignedIn("the token {} was revoked", Quote(token.name()));
  if (IsExpired(token, clock_.Now())) {
    return NotSignedIn("the token {} expired at {}", Quote(token.name()),
                       FormatRfc3339(token.expires_at()));
  }
  if (SteadyNow() > trusted_until_ &&
      std::ranges::count(from_files_, token.name(), &FileToken::name) == 0) {
    return Unavailable(
        "this node is cut off from the brokers of its cluster, or lags behind them, so it cannot "
        "tell whether the token "
        "was revoked; ask another node, or use a token from --token-file");
  }
  return entry->caller;
}

absl::StatusOr<bool> FolderHasTokens(const std::filesystem::path& data_folder) {
  const absl::StatusOr<DataFolder> folder = FindDataFolder(data_folder);
  if (absl::IsNotFound(folder.status())) return false;
  RETURN_IF_ERROR(folder.status());
  if (std::error_code error; !std::filesystem::exists(folder->state, error)) return false;
  ASSIGN_OR_RETURN(const std::unique_ptr<KeyValueStore> state, OpenKeyValueStore(folder->state));
  ASSIGN_OR_RETURN(const std::vector<state::Token> tokens, ReadTokens(*state));
  return !tokens.empty();
}

}  // namespace tocsin::server
