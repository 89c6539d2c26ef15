#include "rules/notify/senders/sms_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/senders/encoding.h"
#include "rules/notify/senders/links.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {
namespace {

// Twilio's and SNS's limit.
constexpr size_t kMaxSmsBytes = 1600;

// In septets; 0 if GSM's alphabet lacks the character.
int GsmCost(std::string_view character) {
  constexpr std::string_view kDouble = "[\\]^{|}~€\f";
  constexpr std::string_view kSingle = "\n\r¡£¤¥§¿ÄÅÆÇÉÑÖØÜßàäåæèéìñòöøùüΓΔΘΛΞΠΣΦΨΩ";
  if (kDouble.find(character) != std::string_view::npos) return 2;
  if (kSingle.find(character) != std::string_view::npos) return 1;
  return absl::ascii_isprint(character[0]) && character != "`" ? 1 : 0;
}

// A character that costs two units is never split between segments.
int PackSegments(const std::vector<int>& costs, int alone, int each) {
  int total = 0;
  int segments = 1;
  int used = 0;
  for (const int cost : costs) {
    total += cost;
    if (used + cost > each) {
      ++segments;
      used = 0;
    }
    used += cost;
  }
  return total <= alone ? 1 : segments;
}

std::string WithGsmLookAlikes(std::string_view text) {
  static const TextPairs kLookAlikes = {{"°", ""},    {"`", "'"},  {"‘", "'"},      {"’", "'"},
                                        {"“", "\""},  {"”", "\""}, {"–", "-"},      {"—", "-"},
                                        {"…", "..."}, {"\t", " "}, {"\u00A0", " "}, {"µ", "u"},
                                        {"×", "x"},   {"≥", ">="}, {"≤", "<="},     {"→", "->"}};
  return ReplaceAll(ValidUtf8(text), kLookAlikes);
}

bool FitsSms(std::string_view text, int max_segments) {
  return text.size() <= kMaxSmsBytes && CountSmsSegments(text) <= max_segments;
}

// Cuts `text` until it fits together with `ending`.
std::string CutToFit(std::string_view text, const std::string& ending, int max_segments) {
  for (size_t size = std::clamp<size_t>(text.size(), 3, kMaxSmsBytes);; --size) {
    std::string cut = Shorten(text, size) + ending;
    if (size == 3 || FitsSms(cut, max_segments)) return cut;
  }
}

// Once one alert has shown a notice's common labels, the next need only say how they differ.
std::string SmsLine(const AlertWords& words, const Labels* shown) {
  std::string line = fmt::format("{}: {}", words.state, words.name);
  if (!words.value.empty()) line += ", " + words.value;
  std::string labels;
  for (const auto [name, value] : words.alert->labels) {
    if (name == "alertname" || name == "severity" || (shown && shown->Has(name))) continue;
    labels += fmt::format(" {}={}", name, Shorten(OnOneLine(value), 40));
  }
  // The summary describes the problem, so it would mislead once the alert has ended.
  if (!shown && words.alert->firing() && !words.summary.empty()) {
    line += ". " + Shorten(words.summary, 160);
    if (line.ends_with('.') && !labels.empty()) return WithGsmLookAlikes(line + labels);
  }
  return WithGsmLookAlikes(labels.empty() ? line : line + "." + labels);
}

std::string HowToReply(const std::string& code) {
  return code.empty() ? "" : fmt::format("\nReply ACK {0} or SILENCE {0}", code);
}

struct SmsLayout {
  std::string text;
  AlertIndexes listed;
};

SmsLayout BuiltInSms(const Notice& notice, int max_segments, const std::string& code) {
  // There is room for the longest code, so that the same alerts fit with any.
  const std::string reply = HowToReply(std::string(code.empty() ? 0 : kMaxReplyCodeDigits, '0'));
  std::vector<AlertWords> alerts = DescribeAlerts(notice);
  std::erase_if(alerts, [](const AlertWords& words) { return words.superseded; });
  const auto more = [&](size_t shown) {
    return shown == alerts.size() ? "" : fmt::format("\n+{} more", alerts.size() - shown);
  };
  std::string text = SmsLine(alerts.front(), nullptr);
  if (notice.reason == Notice::Reason::kEscalated) text = "ESCALATED " + text;
  // The link goes before further alerts, to which it leads, but nothing is cut for it.
  std::string link = notice.firing() && !LinksAreLocal(notice) ? "\n" + NoticePageUrl(notice) : "";
  if (!FitsSms(text + more(1) + link + reply, max_segments)) link.clear();
  const Labels common = notice.CommonLabels();
  size_t shown = 1;
  for (; shown < alerts.size(); ++shown) {
    const std::string longer = text + "\n" + SmsLine(alerts[shown], &common);
    if (!FitsSms(longer + more(shown + 1).append(link).append(reply), max_segments)) break;
    text = longer;
  }
  SmsLayout layout = {CutToFit(text, more(shown) + link + HowToReply(code), max_segments), {}};
  for (size_t i = 0; i < shown; ++i)
    layout.listed.push_back(alerts[i].alert - notice.alerts.data());
  return layout;
}

}  // namespace

int CountSmsSegments(std::string_view text) {
  std::vector<int> septets;
  std::vector<int> utf16_units;
  while (!text.empty()) {
    const size_t length = std::max<size_t>(Utf8CharLength(text), 1);
    septets.push_back(GsmCost(text.substr(0, length)));
    utf16_units.push_back(length == 4 ? 2 : 1);
    text.remove_prefix(length);
  }
  const bool gsm = std::ranges::find(septets, 0) == septets.end();
  return gsm ? PackSegments(septets, 160, 153) : PackSegments(utf16_units, 70, 67);
}

std::string SmsText(const Notice& notice, const SmsStyle& style, Millis now) {
  const std::string& code = notice.actions.reply_code;
  std::string built_in = BuiltInSms(notice, style.max_segments, code).text;
  if (style.text.empty()) return built_in;
  const std::string text = RenderOr(style.text, TemplateDataFor(notice, now),
                                    BuiltInSms(notice, style.max_segments, "").text);
  // Providers refuse an empty message.
  if (Trim(text).empty()) return built_in;
  return CutToFit(WithGsmLookAlikes(Trim(text)), HowToReply(code), style.max_segments);
}

AlertIndexes AlertsInSms(const Notice& notice, const SmsStyle& style) {
  if (style.text.empty()) return BuiltInSms(notice, style.max_segments, "0").listed;
  AlertIndexes all(notice.alerts.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<std::string> NormalizePhoneNumber(std::string_view text) {
  // "(0)" is the prefix that is dialled only from inside a country.
  std::string number = ReplaceAll(
      text, {{"(0)", ""}, {" ", ""}, {"\u00A0", ""}, {"-", ""}, {".", ""}, {"(", ""}, {")", ""}});
  if (number.starts_with("00")) number.replace(0, 2, "+");
  const std::string_view digits = std::string_view(number).substr(number.starts_with('+') ? 1 : 0);
  if (digits.size() < 5 || digits.size() > 15 ||
      !std::ranges::all_of(digits, absl::ascii_isdigit)) {
    return std::nullopt;
  }
  return number;
}

}  // namespace tocsin::rules
