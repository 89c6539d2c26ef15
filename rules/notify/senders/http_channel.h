// The keys that every channel with a provider's URL has, and the destination that they make.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/notify/outbox/destination.h"
#include "rules/notify/senders/http_sender.h"
#include "rules/notify/senders/message_field.h"
#include "rules/template/notice_template.h"

namespace tocsin::rules {

class Settings;

// Must not outlive the settings, so a request's builder copies what it needs.
class HttpChannel {
 public:
  // Reads the URL, `http_config`, `headers`, `timeout` and `rate_limit`. Without `default_url` the
  // URL is required.
  HttpChannel(Settings& settings, std::string_view name, std::string_view url_key,
              std::string_view default_url = "");

  const std::string& url() const { return url_; }
  // With one slash between the two.
  std::string UrlBelow(std::string_view path) const;
  HttpSettings& client() { return client_; }
  Destination& destination() { return destination_; }

  // A required secret, from `key` or else from that key of `global`. A channel that was made
  // through the API and has a URL of its own does not get the global one.
  std::string Credential(std::string_view key, std::string_view global_key = "") const;
  // The same, where it may be a template.
  NoticeTemplate CredentialTemplate(std::string_view key, std::string_view global_key = "") const;

  // People read it, so a backlog goes out as a digest. Not if the alerts choose the `recipients`,
  // because a digest mixes groups.
  HttpChannel& ForPeople(const Fields& recipients = {});
  // The default of `rate_limit`. Channels with the same URL and `account` share the allowance.
  HttpChannel& LimitRate(int burst, Millis interval, std::string_view account = "");

  std::vector<Destination> Sending(RequestBuilder build,
                                   ReplyClassifier classify = ClassifyStatus) const;
  std::vector<Destination> SendingInSteps(HttpSteps steps) const;

 private:
  Settings& settings_;
  std::string url_key_;
  std::string url_;
  HttpSettings client_;
  Destination destination_;
};

}  // namespace tocsin::rules
