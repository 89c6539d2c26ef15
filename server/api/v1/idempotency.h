// Lets a client repeat a change whose reply it did not get. See docs/api.md.
// Owns the keys that start with "reply/":
//
//   reply/<day><workspace><caller><idempotency key>  a state::SavedReply
//
// The day is 8 bytes, highest first. The workspace and the caller's name follow their lengths.
#pragma once

#include <absl/status/status.h>

#include <string>

#include "base/clock.h"
#include "server/net/rpc/registry.h"
#include "storage/key_value_store.h"

namespace tocsin::server {

// Adds the methods of `plain` to `rpcs`. Of those that need the role alerting, a call with an
// idempotency key is carried out once: for at least a day, the same request gets the same reply,
// and another request with that key gets FailedPrecondition. A call that fails leaves its key free.
//
// The reply is stored after the change. A crash between the two must not let the change happen
// twice, so each method refuses or ignores a repeat by itself: by a name, a version or CallDigest.
// `state` and `clock` must outlive `rpcs`.
void AddIdempotent(const RpcRegistry& plain, KeyValueStore& state, const Clock& clock,
                   RpcRegistry& rpcs);

// The same bytes for each repeat of a call, and for no other call. Empty if it has no key.
std::string CallDigest(const Call& call, const ProtoMessage& request);

// Deletes the replies from before yesterday. Commits nothing if there are none.
absl::Status DropOldReplies(KeyValueStore& state, Millis now);

}  // namespace tocsin::server
