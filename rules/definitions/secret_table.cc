#include "rules/definitions/secret_table.h"

#include <absl/functional/function_ref.h>

#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/senders/channels.h"

namespace tocsin::rules {
namespace {

using SecretVisitor = absl::FunctionRef<void(YamlValue& secret)>;

constexpr std::string_view kHiddenSecret = "<secret>";

bool IsPlaceholder(std::string_view text) {
  constexpr std::string_view kStart = "<secret:";
  return text == kHiddenSecret ||
         (text.starts_with(kStart) && text.ends_with('>') &&
          text.find_first_not_of("0123456789.", kStart.size()) == text.size() - 1);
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

void HideSecrets(DefinitionKind kind, YamlValue& body) {
  VisitSecrets(kind, body, [](YamlValue& value) {
    if (!IsPlaceholder(value.text)) value.text = kHiddenSecret;
  });
}

}  // namespace tocsin::rules
