#include "rules/definitions/secret_table.h"

#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/senders/channels.h"

namespace tocsin::rules {
namespace {

using SecretVisitor = absl::FunctionRef<void(YamlValue& secret)>;

constexpr std::string_view kHiddenSecret = "<secret>";

constexpr std::string_view kPlaceholderStart = "<secret:";

// What stands between "<secret:" and ">"; empty if the text is not like that.
std::string_view PlaceholderName(std::string_view text) {
  if (!TakePrefix(text, kPlaceholderStart) || !text.ends_with('>')) return "";
  text.remove_suffix(1);
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
  return std::ranges::all_of(text, fits) ? text : "";
}

bool IsPlaceholder(std::string_view text) {
  return text == kHiddenSecret || !PlaceholderName(text).empty();
}

size_t CountPlaceholders(const YamlValue& value) {
  size_t count = value.text.find(kPlaceholderStart) == std::string::npos ? 0 : 1;
  for (const YamlValue& child : value.children) count += CountPlaceholders(child);
  return count;
}

// Also what is no secret by itself, but half of one, such as `access_key`.
bool HidesValue(std::string_view key) {
  return IsSecretKey(key) || key.ends_with("_key") || key == "proxy_connect_header";
}

void VisitBelow(YamlValue& value, bool secret, SecretVisitor visit) {
  if (secret && !value.text.empty()) visit(value);
  for (YamlValue& child : value.children) VisitBelow(child, secret || HidesValue(child.key), visit);
}

// Under a key such as `webhook`, a text is the secret itself, but a map has keys of both sorts.
void VisitChannel(YamlValue& channel, bool text_is_secret, SecretVisitor visit) {
  if (channel.type != YamlValue::Type::kList) {
    return VisitBelow(channel, text_is_secret && channel.type != YamlValue::Type::kMap, visit);
  }
  for (YamlValue& item : channel.children) VisitChannel(item, text_is_secret, visit);
}

void VisitSecrets(DefinitionKind kind, YamlValue& body, SecretVisitor visit) {
  for (YamlValue& entry : body.children) {
    if (kind == DefinitionKind::kContact) VisitChannel(entry, HidesValue(entry.key), visit);
    if (kind == DefinitionKind::kRouting && entry.key == "receivers") {
      VisitBelow(entry, false, visit);
    }
  }
}

}  // namespace

SecretTable TakeSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& known,
                        uint64_t version, std::vector<std::string>& missing) {
  SecretTable secrets;
  int fresh = 0;
  VisitSecrets(kind, body, [&](YamlValue& value) {
    std::string& text = value.text;
    if (!IsPlaceholder(text)) {
      std::string placeholder = fmt::format("<secret:{}.{}>", version, ++fresh);
      secrets[placeholder] = text;
      text = std::move(placeholder);
    } else if (const auto found = known.find(text); found != known.end()) {
      secrets.insert(*found);
    } else {
      missing.push_back(fmt::format("{}{}{}", TruncateUtf8(value.key, 60),
                                    value.key.empty() ? "" : ": ", TruncateUtf8(text, 60)));
    }
  });
  return secrets;
}

void PutBackSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& secrets) {
  VisitSecrets(kind, body, [&](YamlValue& value) {
    if (const auto found = secrets.find(value.text); found != secrets.end()) {
      value.text = found->second;
    }
  });
}

SecretUse ReuseSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& known) {
  SecretUse use;
  if (kind != DefinitionKind::kContact && kind != DefinitionKind::kRouting) return use;
  size_t unvisited = CountPlaceholders(body);
  VisitSecrets(kind, body, [&](YamlValue& value) {
    if (const std::string_view name = PlaceholderName(value.text); !name.empty()) {
      --unvisited;
      if (name.find('.') == std::string_view::npos) use.names.emplace(name);
    } else if (value.text != kHiddenSecret) {
      use.written_out = true;
      const auto same = std::ranges::find(known, value.text, &SecretTable::value_type::second);
      if (same != known.end()) value.text = same->first;
    }
  });
  use.misplaced = unvisited > 0;
  return use;
}

void HideSecrets(DefinitionKind kind, YamlValue& body) {
  VisitSecrets(kind, body, [](YamlValue& value) {
    if (!IsPlaceholder(value.text)) value.text = kHiddenSecret;
  });
}

}  // namespace tocsin::rules
