// The routes by which the console signs people in and out: docs/access.md.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "server/api/v1/access_api.h"
#include "server/auth/tokens.h"
#include "server/net/http/route_table.h"

namespace tocsin::server {

class OidcProvider;

// Thread-safe.
class SignIn {
 public:
  // `tokens` has the configuration, and must outlive this.
  SignIn(AccessContext context, const Tokens& tokens, const std::string& external_url)
      : context_(std::move(context)), tokens_(tokens), redirect_url_(external_url + "/") {}

  static RouteTable<SignIn> Routes();

 private:
  absl::StatusOr<HttpResponse> Describe(const HttpRequest& request);
  absl::StatusOr<HttpResponse> Start(const HttpRequest& request);
  absl::StatusOr<HttpResponse> Finish(const HttpRequest& request);
  absl::StatusOr<HttpResponse> SignOut(const HttpRequest& request);
  absl::StatusOr<HttpResponse> ListSessions(const HttpRequest& request);
  absl::StatusOr<HttpResponse> EndSessions(const HttpRequest& request);

  // For the current configuration. It counts as waited for until the pointer is released.
  absl::StatusOr<std::shared_ptr<OidcProvider>> Provider();

  const AccessContext context_;
  const Tokens& tokens_;
  const std::string redirect_url_;
  std::atomic<int> waiting_ = 0;
  absl::Mutex mutex_;
  std::shared_ptr<OidcProvider> provider_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::server
