// Mail, in text and HTML, through an SMTP server.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rules/notify/outbox/destination.h"
#include "rules/notify/senders/secrets.h"
#include "rules/notify/senders/smtp.h"
#include "rules/template/notice_template.h"

namespace tocsin::rules {

class Settings;

struct MailSettings {
  enum class Threads { kNone, kByGroup, kByGroupAndDay };

  MailServer server;
  NoticeTemplate from;
  // Without these, the built-in wording. An empty `html` leaves that part out.
  NoticeTemplate subject;
  NoticeTemplate text;
  std::optional<NoticeTemplate> html;
  std::vector<std::pair<std::string, NoticeTemplate>> headers;
  Threads threads = Threads::kNone;
  std::vector<RateLimit> rate_limits;
};

// Each key starts with `prefix`.
MailServer ReadMailServer(Settings& settings, std::string_view prefix, MailServer inherited);
// With the notifiers' as the defaults.
MailSettings ReadMailSettings(Settings& settings);

// One destination for each address of `to`, so that each has a result, and retries, of its own.
// If there are several, each one's `id` holds its address.
std::vector<Destination> ReadEmail(Settings& settings);

class EmailSender final : public Sender {
 public:
  // `to` is for the header. The mail goes to `recipient`, or to all of `to` if that is empty.
  EmailSender(MailSettings settings, NoticeTemplate to, std::string recipient,
              std::shared_ptr<const Secrets> secrets)
      : settings_(std::move(settings)),
        to_(std::move(to)),
        recipient_(std::move(recipient)),
        secrets_(std::move(secrets)) {}

  SendResult Send(const Notice& notice, const SendContext& context) const override;

  // A plain mail that is no notice. `id` is as in MailHeaders.
  SendResult SendText(const std::string& subject, const std::string& text, const std::string& id,
                      const SendContext& context) const;

  // The parts of Send before and after the network is used.
  absl::StatusOr<MailRequest> Prepare(const Notice& notice, Millis now) const;
  SendResult Interpret(const http::Reply& reply) const;

  const MailServer& server() const { return settings_.server; }

 private:
  const MailSettings settings_;
  const NoticeTemplate to_;
  const std::string recipient_;
  const std::shared_ptr<const Secrets> secrets_;
};

}  // namespace tocsin::rules
