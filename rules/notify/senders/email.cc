#include "rules/notify/senders/email.h"

#include <algorithm>

#include "base/http/url.h"
#include "base/numbers.h"
#include "base/strings.h"
#include "rules/notify/senders/http_settings.h"
#include "rules/notify/senders/mail_message.h"
#include "rules/notify/senders/notifiers.h"
#include "rules/notify/senders/settings.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxMailTextBytes = 1 << 20;

bool IsHostAndPort(const std::string& text) {
  const std::optional<http::UrlParts> parts = http::SplitHttpUrl("http://" + text);
  return parts && ToLower(parts->host) == ToLower(text) &&
         ParseInt(Split(text, ':').back()).value_or(0) > 0;
}

void CheckMailboxes(Settings& settings, std::string_view key, const NoticeTemplate& text) {
  if (text.empty() || !text.is_plain() || ParseMailboxes(text.text())) return;
  settings.Fail(key, "{} is not a mail address", Quote(text.text()));
}

absl::StatusOr<std::vector<Mailbox>> RenderMailboxes(const NoticeTemplate& text,
                                                     const NoticeData& data) {
  ASSIGN_OR_RETURN(const std::string rendered, text.Render(data));
  std::optional<std::vector<Mailbox>> mailboxes = ParseMailboxes(rendered);
  if (!mailboxes) return InvalidArgument("{} is not a mail address", Quote(rendered));
  return *std::move(mailboxes);
}

// A channel made through the API either uses the configured server unchanged, or names its own and
// inherits nothing. So the configured password cannot be sent elsewhere.
MailServer ReadServerFor(Settings& settings) {
  const MailServer& configured = settings.notifiers().mail.server;
  if (!settings.from_api()) return ReadMailServer(settings, "", configured);
  if (!settings.Has("smarthost")) return configured;
  MailServer own = ReadMailServer(settings, "", {});
  own.options.policy = settings.notifiers().api_policy;
  return own;
}

}  // namespace

MailServer ReadMailServer(Settings& settings, std::string_view prefix, MailServer inherited) {
  const auto key = [&](std::string_view name) { return fmt::format("{}{}", prefix, name); };
  MailServer server = std::move(inherited);
  server.smarthost = settings.Text(key("smarthost"), server.smarthost);
  if (!server.smarthost.empty() && !IsHostAndPort(server.smarthost)) {
    settings.Fail(key("smarthost"), "the smarthost must be a host and a port, such as mail:587");
  }
  server.hello = OnOneLine(settings.Text(key("hello"), server.hello));
  server.username = settings.Text(key("auth_username"), server.username);
  server.password = settings.Secret(key("auth_password"), server.password);
  server.cram_md5_secret = settings.Secret(key("auth_secret"), server.cram_md5_secret);
  server.identity = settings.Text(key("auth_identity"), server.identity);
  server.require_tls = settings.Flag(key("require_tls"), server.require_tls);
  if (settings.Get(key("force_implicit_tls")).present()) {
    server.implicit_tls = settings.Flag(key("force_implicit_tls"), false);
  }
  server.options = ReadTlsConfig(settings, key("tls_config"), server.options);
  server.timeout = settings.Duration(key("timeout"), server.timeout);
  if (settings.Has(key("auth_password")) && server.security() == MailServer::Security::kNone) {
    settings.Warn(key("require_tls"), "without TLS the mail password is sent in the clear");
  }
  return server;
}

MailSettings ReadMailSettings(Settings& settings) {
  MailSettings mail = settings.notifiers().mail;
  mail.server = ReadServerFor(settings);
  mail.from = settings.Template("from", mail.from.text());
  CheckMailboxes(settings, "from", mail.from);
  if (mail.subject.empty() || settings.Has("subject")) {
    mail.subject = settings.TemplateOrRedefined("subject", "email.default.subject");
  }
  mail.text = settings.Template("text", mail.text.text());
  if (settings.Get("html").present()) mail.html = settings.Template("html");
  for (const auto& [name, value] : settings.Pairs("headers")) {
    CheckHeaderName(settings, "headers", name);
    if (ToLower(name) == "subject") {
      mail.subject = settings.Compile("headers", value);
    } else {
      mail.headers.emplace_back(name, settings.Compile("headers", value));
    }
  }
  if (settings.Get("rate_limit").present()) {
    mail.rate_limits = {ReadRateLimit(settings, mail.server.smarthost, 1, kSecond)};
  }
  Settings threading = settings.Child("threading");
  const bool daily = threading.Choice("thread_by_date", {"daily", "none"}) == "daily";
  if (threading.present()) mail.threads = MailSettings::Threads::kNone;
  if (threading.Flag("enabled", false)) {
    mail.threads = daily ? MailSettings::Threads::kByGroupAndDay : MailSettings::Threads::kByGroup;
  }
  return mail;
}

std::vector<Destination> ReadEmail(Settings& settings) {
  MailSettings mail = ReadMailSettings(settings);
  // A contact's own text is not hidden behind the default HTML.
  if (!mail.html && (mail.text.empty() || settings.scope().is_receiver)) {
    const NoticeTemplate redefined = settings.TemplateOrRedefined("html", "email.default.html");
    if (!redefined.empty()) mail.html = redefined;
  }
  const NoticeTemplate to = settings.Compile("to", settings.RequiredText("to"));
  CheckMailboxes(settings, "to", to);
  if (mail.server.smarthost.empty() || mail.from.empty()) {
    settings.Warn("to", "no mail is sent: notifiers.email, with smarthost and from, is not set");
    return {};
  }
  std::vector<std::string> recipients;
  if (!to.is_plain()) recipients.emplace_back();
  for (const Mailbox& mailbox :
       ParseMailboxes(to.is_plain() ? to.text() : "").value_or(std::vector<Mailbox>())) {
    if (std::ranges::count(recipients, mailbox.address) == 0) recipients.push_back(mailbox.address);
  }
  std::vector<Destination> destinations;
  destinations.reserve(recipients.size());
  for (const std::string& recipient : recipients) {
    destinations.push_back({
        .id = recipients.size() > 1 ? recipient : "",
        .channel = "email",
        .address = recipient.empty() ? to.text() : recipient,
        .send_resolved = !settings.scope().is_receiver,
        // A digest mixes groups, which may have different recipients.
        .digest_from = to.is_plain() ? kPersonDigestFrom : 0,
        .rate_limits = mail.rate_limits,
        .sender = std::make_shared<EmailSender>(mail, to, recipient, settings.scope().secrets),
    });
  }
  return destinations;
}

SendResult EmailSender::Send(const Notice& notice, const SendContext& context) const {
  const absl::StatusOr<MailRequest> request = Prepare(notice, context.now);
  if (!request.ok()) {
    return UnbuildableNotice(InvalidArgument("{}", secrets_->Clean(Message(request.status()))));
  }
  return Interpret(SendMail(server(), *request, context.cancelled));
}

SendResult EmailSender::SendText(const std::string& subject, const std::string& text,
                                 const std::string& id, const SendContext& context) const {
  const auto from = ParseMailboxes(settings_.from.is_plain() ? settings_.from.text() : "");
  const auto to = ParseMailboxes(recipient_);
  if (!from || from->empty() || !to || to->empty()) {
    return {SendResult::Verdict::kRejected, "its addresses are templates, which need an alert"};
  }
  const MailRequest request{
      .from = from->front().address,
      .to = {recipient_},
      .headers = FormatMailHeaders({from->front(), *to, subject, context.now, id}),
      .text = text,
  };
  return Interpret(SendMail(server(), request, context.cancelled));
}

absl::StatusOr<MailRequest> EmailSender::Prepare(const Notice& notice, Millis now) const {
  const NoticeData data = TemplateDataFor(notice, now);
  MailHeaders message{
      .subject = RenderOr(settings_.subject, data, Headline(notice)),
      .date = now,
      .id = notice.idempotency_key,
  };
  ASSIGN_OR_RETURN(const std::vector<Mailbox> from, RenderMailboxes(settings_.from, data));
  message.from = from.front();
  ASSIGN_OR_RETURN(message.to, RenderMailboxes(to_, data));
  if (settings_.threads != MailSettings::Threads::kNone) {
    // No mail has this id. It is Alertmanager's, so that a thread goes on after a switch.
    const bool daily = settings_.threads == MailSettings::Threads::kByGroupAndDay;
    const std::string first =
        fmt::format("<alert-{}-{}@alertmanager>", IncidentKey(notice).substr(0, 16),
                    daily ? FormatUtc("%Y-%m-%d", now) : "");
    message.custom = {{"References", first}, {"In-Reply-To", first}};
  }
  for (const auto& [name, value] : settings_.headers) {
    message.custom.emplace_back(name, RenderOr(value, data));
  }

  MailRequest request{
      .from = message.from.address,
      .headers = FormatMailHeaders(message),
      .text = RenderOr(settings_.text, data, LongText(notice, kMaxMailTextBytes)),
  };
  // If the HTML cannot be made, the text still goes. Built-in HTML would hide a custom text.
  if (settings_.html) {
    request.html = settings_.html->Render(data, Escape::kHtml).value_or("");
  } else if (settings_.text.empty()) {
    request.html = NoticeHtml(notice);
  }
  for (const Mailbox& to : message.to) {
    if (recipient_.empty() || to.address == recipient_) request.to.push_back(to.address);
  }
  return request;
}

SendResult EmailSender::Interpret(const http::Reply& reply) const {
  using enum SendResult::Verdict;
  SendResult result = TransportFailure(reply);
  if (reply.error.ok()) {
    result = {kDelivered, "SMTP " + reply.body};
  } else if (reply.status >= 400) {
    result = {reply.status >= 500 ? kRejected : kRetry, "SMTP " + reply.body};
    // These are also the answers of content filters and size limits.
    result.may_depend_on_content =
        reply.status == 451 || reply.status == 550 || reply.status == 552 || reply.status == 554;
    result.server_error = reply.status < 500;
  }
  result.answer = secrets_->Clean(result.answer);
  return result;
}

}  // namespace tocsin::rules
