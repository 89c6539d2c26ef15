// What a configuration sets up once for all its contacts and receivers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/yaml.h"
#include "rules/deliver/heartbeat.h"
#include "rules/senders/address_policy.h"
#include "rules/senders/email.h"
#include "rules/senders/http_sender.h"
#include "rules/senders/phone.h"
#include "rules/template/notice_template.h"

namespace tocsin::rules {

struct Notifiers {
  std::filesystem::path folder;
  TemplateLibrary templates;
  AddressPolicy api_policy;

  HttpClient http;
  MailSettings mail;
  std::string slack_url;
  std::string pagerduty_url;
  std::optional<PhoneProvider> sms;
  std::optional<PhoneProvider> voice;
  std::optional<HeartbeatConfig> heartbeat;

  Secrets secrets;
  uint64_t revision = 0;
};

// See Channels::Parse.
absl::StatusOr<std::shared_ptr<const Notifiers>> ReadNotifiers(const YamlNode& config,
                                                               const std::filesystem::path& folder,
                                                               std::vector<std::string>& warnings);

}  // namespace tocsin::rules
