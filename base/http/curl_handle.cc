#include "base/http/curl_handle.h"

#include <sys/socket.h>

#include <optional>
#include <string_view>

#include "base/status.h"
#include "base/time_text.h"
#include "base/wakeup.h"

namespace tocsin::http {

void InitCurl() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  TOCSIN_CHECK(kStarted == CURLE_OK);
}

CurlUrl::CurlUrl(const std::string& url) {
  if (url.find('\0') != std::string::npos ||
      curl_url_set(url_.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    url_.reset(curl_url());
  }
}

std::string CurlUrl::Part(CURLUPart part, unsigned flags) const {
  char* text = nullptr;
  curl_url_get(url_.get(), part, &text, flags);
  const CurlPointer<char, curl_free> owner(text);
  return text == nullptr ? "" : text;
}

bool CurlUrl::SetHost(const std::string& host) {
  return curl_url_set(url_.get(), CURLUPART_HOST, host.c_str(), 0) == CURLUE_OK;
}

CurlHandle::CurlHandle() {
  InitCurl();
  curl_.reset(curl_easy_init());
  TOCSIN_CHECK(curl_ != nullptr);
}

void CurlHandle::Prepare(const std::string& url, const char* protocols,
                         const ConnectionOptions& options, Millis timeout) {
  if (options_ != nullptr) curl_easy_reset(get());
  lists_.clear();
  options_ = &options;
  timeout_ = timeout;
  setup_ = CURLE_OK;
  refused_address_ = permitted_address_ = false;
  SetUrl(url);
  Set(CURLOPT_PROTOCOLS_STR, protocols);
  Set(CURLOPT_REDIR_PROTOCOLS_STR, protocols);
  Set(CURLOPT_ERRORBUFFER, error_text_.data());
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout));
  // Otherwise ending a transfer waits for a name lookup that hangs.
  Set(CURLOPT_QUICK_EXIT, 1L);
  if (options.policy) {
    // The policy has not seen the address of a connection that is already open.
    Set(CURLOPT_FRESH_CONNECT, 1L);
    Set(CURLOPT_OPENSOCKETFUNCTION, &OnOpenSocket);
    Set(CURLOPT_OPENSOCKETDATA, this);
  }
  SetProxy();
  SetTls();
}

void CurlHandle::SetList(CURLoption option, const std::vector<std::string>& lines) {
  curl_slist* list = nullptr;
  for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
  lists_.emplace_back(list);
  Set(option, list);
}

// libcurl checks a certificate against the URL's host. So for `server_name` the URL gets that name,
// and only the connection goes to the real host.
void CurlHandle::SetUrl(const std::string& url) {
  Set(CURLOPT_URL, url.c_str());
  const std::string& name = options_->server_name;
  if (name.empty()) return;
  CurlUrl parsed(url);
  if (parsed.Part(CURLUPART_SCHEME) == "http") return;
  const std::string named = name.find(':') == std::string::npos ? name : "[" + name + "]";
  SetList(CURLOPT_CONNECT_TO,
          {fmt::format("{0}:{1}:{2}:{1}", named, parsed.Part(CURLUPART_PORT, CURLU_DEFAULT_PORT),
                       parsed.Part(CURLUPART_HOST))});
  if (!parsed.SetHost(named)) setup_ = CURLE_URL_MALFORMAT;
  Set(CURLOPT_URL, parsed.Part(CURLUPART_URL).c_str());
}

void CurlHandle::SetProxy() {
  const ConnectionOptions& options = *options_;
  std::vector<std::string> headers;
  for (const auto& [name, value] : options.proxy_headers)
    headers.push_back(name + ": " + value.text);
  SetList(CURLOPT_PROXYHEADER, headers);
  if (options.proxy_from_environment) return;
  Set(CURLOPT_PROXY, options.proxy_url.text.c_str());
  Set(CURLOPT_NOPROXY, options.no_proxy.c_str());
}

void CurlHandle::SetTls() {
  // Indexed by TlsVersion.
  constexpr long kLowest[] = {CURL_SSLVERSION_TLSv1_0, CURL_SSLVERSION_TLSv1_1,
                              CURL_SSLVERSION_TLSv1_2, CURL_SSLVERSION_TLSv1_3};
  constexpr long kHighest[] = {CURL_SSLVERSION_MAX_TLSv1_0, CURL_SSLVERSION_MAX_TLSv1_1,
                               CURL_SSLVERSION_MAX_TLSv1_2, CURL_SSLVERSION_MAX_TLSv1_3};
  const ConnectionOptions& options = *options_;
  const auto set_pem = [this](CURLoption option, std::string pem) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) Set(option, &blob);
  };
  set_pem(CURLOPT_CAINFO_BLOB, options.ca.text);
  set_pem(CURLOPT_SSLCERT_BLOB, options.certificate.text);
  set_pem(CURLOPT_SSLKEY_BLOB, options.key.text);
  if (!options.ca.text.empty()) Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  Set(CURLOPT_SSLVERSION, kLowest[static_cast<size_t>(options.min_version)] |
                              kHighest[static_cast<size_t>(options.max_version)]);
  Set(CURLOPT_SSL_VERIFYPEER, options.skip_verify ? 0L : 1L);
  Set(CURLOPT_SSL_VERIFYHOST, options.skip_verify ? 0L : 2L);
}

CURLcode CurlHandle::Perform(const std::atomic<bool>* cancelled) {
  cancelled_ = cancelled;
  started_ = SteadyNow();
  Set(CURLOPT_NOPROGRESS, 0L);
  Set(CURLOPT_XFERINFOFUNCTION, &OnProgress);
  Set(CURLOPT_XFERINFODATA, this);
  return setup_ == CURLE_OK ? curl_easy_perform(get()) : setup_;
}

absl::Status CurlHandle::Describe(CURLcode result) const {
  if (result == CURLE_OK) return absl::OkStatus();
  if (setup_ != CURLE_OK)
    return Internal("cannot set up a request: {}", curl_easy_strerror(setup_));
  if (refused_address_ && !permitted_address_) {
    return absl::PermissionDeniedError(
        "its address is not one that notifiers.api_receivers lets it reach; see allow_networks "
        "and deny_networks there, in the server's configuration file");
  }
  if (result == CURLE_ABORTED_BY_CALLBACK) {
    return IsCancelled() ? Cancelled("cut short by a shutdown")
                         : DeadlineExceeded("timed out after {}", FormatDuration(timeout_));
  }
  // libcurl's message about a proxy that it cannot use quotes the proxy's URL, with any password.
  const std::string_view detail = error_text_.data();
  const bool usable = !detail.empty() && detail.find('@') == std::string_view::npos;
  return Unavailable("{}", usable ? detail : curl_easy_strerror(result));
}

// libcurl's own timeout leaves out the wait for a mail server's answer to QUIT, which it sends
// even after that timeout has passed. That wait would be two more minutes.
int CurlHandle::OnProgress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  const CurlHandle& handle = *static_cast<CurlHandle*>(self);
  const bool overdue =
      handle.timeout_ > 0 && SteadyNow() - handle.started_ > handle.timeout_ + kSecond;
  return handle.IsCancelled() || overdue ? 1 : 0;
}

// Checks the very address that is about to be connected to, so a name cannot change in between.
curl_socket_t CurlHandle::OnOpenSocket(void* self, curlsocktype, curl_sockaddr* target) {
  CurlHandle& handle = *static_cast<CurlHandle*>(self);
  const std::optional<IpAddress> address = IpAddress::FromSocket(&target->addr);
  if (!address || !handle.options_->policy->Permits(*address)) {
    handle.refused_address_ = true;
    return CURL_SOCKET_BAD;
  }
  handle.permitted_address_ = true;
  return socket(target->family, target->socktype | SOCK_CLOEXEC, target->protocol);
}

}  // namespace tocsin::http
