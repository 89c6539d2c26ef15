#include "rules/notify/silencer.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/notify/outbox/records.h"
#include "storage/record.h"
#include "tocsin/state/records.pb.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxSilenceBytes = size_t{64} << 10;

std::string EncodeSilence(const Silence& silence) {
  state::Silence out;
  out.set_version(silence.version);
  out.set_starts_at(silence.starts_at);
  out.set_ends_at(silence.ends_at);
  out.set_updated_at(silence.updated_at);
  out.set_disabled(silence.disabled);
  out.set_created_by(silence.created_by);
  out.set_comment(silence.comment);
  out.set_annotations(silence.annotations.packed());
  if (!silence.windows.empty()) out.set_windows(silence.windows.ToJson());
  for (const Matcher& matcher : silence.matchers) {
    state::Silence::Matcher& stored = *out.add_matchers();
    stored.set_name(matcher.name());
    stored.set_op(static_cast<uint32_t>(matcher.op()));
    stored.set_value(matcher.value());
  }
  return out.SerializeAsString();
}

absl::Status CheckSilence(Millis now, const Silence& silence) {
  const std::vector<Matcher>& matchers = silence.matchers;
  if (matchers.empty() || matchers.size() > Silence::kMaxMatchers) {
    return InvalidArgument("a silence needs 1 to {} matchers, not {}", Silence::kMaxMatchers,
                           matchers.size());
  }
  if (std::any_of(matchers.begin(), matchers.end(), [](auto& m) { return m.name().empty(); })) {
    return InvalidArgument("a matcher of the silence has no label name");
  }
  if (MatchesAll(matchers, Labels())) {
    return InvalidArgument(
        "every matcher of the silence matches a missing label; at least one must not, so that a "
        "slip cannot silence everything");
  }
  if (silence.ends_at <= silence.starts_at) {
    return InvalidArgument("the silence ends at {}, which is not after its start, {}",
                           FormatRfc3339(silence.ends_at), FormatRfc3339(silence.starts_at));
  }
  if (silence.ends_at <= now) {
    return InvalidArgument("the silence ends at {}, which is in the past",
                           FormatRfc3339(silence.ends_at));
  }
  if (const size_t size = EncodeSilence(silence).size(); size > kMaxSilenceBytes) {
    return InvalidArgument("the silence takes {} bytes; the limit is {}", size, kMaxSilenceBytes);
  }
  return absl::OkStatus();
}

// Shaped like a random UUID, but the same in a replayed simulation.
std::string UuidOf(const std::string& seed) {
  const uint64_t high = StableHash(seed);
  const uint64_t low = StableHash(seed + '+');
  return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}", high >> 32, high >> 16 & 0xFFFF,
                     high & 0xFFF, low >> 52, low & 0xFFFF'FFFF'FFFF);
}

}  // namespace

absl::Status Silencer::Load(std::string_view id, std::string_view record) {
  Record<state::Silence> in(record);
  Silence silence{.workspace = workspace_,
                  .id = std::string(id),
                  .version = in->version(),
                  .starts_at = in->starts_at(),
                  .ends_at = in->ends_at(),
                  .disabled = in->disabled(),
                  .created_by = in->created_by(),
                  .comment = in->comment(),
                  .updated_at = in->updated_at(),
                  .annotations = in.ToLabels(in->annotations())};
  ASSIGN_OR_RETURN(silence.windows, WeeklyWindows::FromText(in->windows()));
  for (const state::Silence::Matcher& stored : in->matchers()) {
    const MatchOp op = in.ToEnum(stored.op(), MatchOp::kNotRegex);
    ASSIGN_OR_RETURN(Matcher matcher, Matcher::Create(stored.name(), op, stored.value()));
    silence.matchers.push_back(std::move(matcher));
  }
  RETURN_IF_ERROR(in.status(KeyOf(id)));
  Keep(silence);
  return absl::OkStatus();
}

absl::StatusOr<Silence> Silencer::Put(Millis now, Silence silence, KeyValueBatch& batch) {
  silence.workspace = workspace_;
  silence.ends_at = std::min(silence.ends_at, Silence::kNever);
  RETURN_IF_ERROR(CheckSilence(now, silence));
  // What was not silenced cannot be made so afterwards.
  Millis earliest_start = now;
  if (silence.id.empty()) {
    const std::string key = std::exchange(silence.creation_key, {});
    silence.id = key.empty() ? NewId(now, silence) : UuidOf(key);
    if (silences_.contains(silence.id)) return Get(silence.id);
    RETURN_IF_ERROR(MakeRoom(now, batch));
    silence.version = 0;
  } else {
    ASSIGN_OR_RETURN(const Silence stored, GetForChange(silence.id, silence.version));
    if (stored.StateAt(now) == SilenceState::kExpired) {
      return FailedPrecondition("the silence {} has expired; create a new one", stored.id);
    }
    silence.version = stored.version;
    earliest_start = std::min(now, stored.starts_at);
  }
  silence.starts_at = std::max(silence.starts_at, earliest_start);
  return Save(now, std::move(silence), batch);
}

absl::StatusOr<Silence> Silencer::Expire(Millis now, std::string_view id, uint64_t version,
                                         KeyValueBatch& batch) {
  ASSIGN_OR_RETURN(Silence silence, GetForChange(id, version));
  if (silence.StateAt(now) == SilenceState::kExpired) return silence;
  silence.starts_at = std::min(silence.starts_at, now);
  silence.ends_at = now;
  return Save(now, std::move(silence), batch);
}

void Silencer::Collect(Millis now, KeyValueBatch& batch) {
  if (!next_collection_ || now < *next_collection_) return;
  next_collection_.reset();
  for (auto entry = silences_.begin(); entry != silences_.end();) {
    const Millis due = entry->second.ends_at + options_.expired_silence_retention;
    if (due <= now) {
      batch.Delete(KeyOf(entry->first));
      index_.Remove(entry->second);
      entry = silences_.erase(entry);
    } else {
      next_collection_ = std::min(due, next_collection_.value_or(due));
      ++entry;
    }
  }
}

absl::StatusOr<Silence> Silencer::Get(std::string_view id) const {
  const auto found = silences_.find(id);
  if (found == silences_.end()) {
    return NotFound("there is no silence {}", Quote(TruncateUtf8(id, 60)));
  }
  return found->second;
}

std::vector<Silence> Silencer::All() const {
  std::vector<Silence> all;
  all.reserve(silences_.size());
  for (const auto& entry : silences_) all.push_back(entry.second);
  return all;
}

std::vector<const Silence*> Silencer::Holding(Millis now, const Labels& labels) const {
  std::vector<const Silence*> holding = index_.Matching(labels);
  std::erase_if(holding, [now](const Silence* silence) {
    return silence->StateAt(now) != SilenceState::kActive;
  });
  return holding;
}

absl::StatusOr<Silence> Silencer::GetForChange(std::string_view id, uint64_t version) const {
  ASSIGN_OR_RETURN(Silence silence, Get(id));
  if (version != 0 && version != silence.version) {
    return Aborted("the silence {} is at version {}, not {}: it was changed meanwhile", id,
                   silence.version, version);
  }
  return silence;
}

absl::Status Silencer::MakeRoom(Millis now, KeyValueBatch& batch) {
  if (silences_.size() < options_.max_silences) return absl::OkStatus();
  const auto oldest =
      std::ranges::min_element(silences_, {}, [](auto& entry) { return entry.second.ends_at; });
  if (oldest == silences_.end() || oldest->second.ends_at > now) {
    return ResourceExhausted(
        "the workspace has {} silences that have not expired, the most allowed", silences_.size());
  }
  batch.Delete(KeyOf(oldest->first));
  index_.Remove(oldest->second);
  silences_.erase(oldest);
  return absl::OkStatus();
}

std::string Silencer::NewId(Millis now, const Silence& silence) const {
  std::string id = KeyOf(std::to_string(now)) + EncodeSilence(silence);
  do {
    id = UuidOf(id);
  } while (silences_.contains(id));
  return id;
}

std::string Silencer::KeyOf(std::string_view id) const {
  return WorkspacePrefix(kKeyPrefix, workspace_).append(id);
}

Silence Silencer::Save(Millis now, Silence silence, KeyValueBatch& batch) {
  ++silence.version;
  silence.updated_at = now;
  batch.Put(KeyOf(silence.id), EncodeSilence(silence));
  Keep(silence);
  return silence;
}

void Silencer::Keep(const Silence& silence) {
  const Millis due = silence.ends_at + options_.expired_silence_retention;
  next_collection_ = std::min(due, next_collection_.value_or(due));
  Silence& kept = silences_[silence.id];
  const bool same_matchers = kept.matchers == silence.matchers;
  if (!same_matchers) index_.Remove(kept);
  kept = silence;
  if (!same_matchers) index_.Add(kept);
}

}  // namespace tocsin::rules
