#include "rules/notify/senders/secret_files.h"

#include <absl/synchronization/mutex.h>

#include <utility>

#include "base/http/client_options.h"
#include "base/status.h"

namespace tocsin::rules {
namespace {

class FileFollowingSender final : public Sender {
 public:
  FileFollowingSender(std::shared_ptr<const Sender> sender, SecretFiles files,
                      SenderFactory rebuild)
      : rebuild_(std::move(rebuild)), files_(std::move(files)), sender_(std::move(sender)) {}

  SendResult Send(const Notice& notice, const SendContext& context) const override {
    absl::ReleasableMutexLock lock(&mutex_);
    const absl::Status refreshed = Refresh();
    const std::shared_ptr<const Sender> sender = sender_;
    lock.Release();
    SendResult result = sender->Send(notice, context);
    if (!refreshed.ok() && result.verdict != SendResult::Verdict::kDelivered) {
      result.answer +=
          " (a *_file is now missing, empty or unusable, so its old contents were used)";
    }
    return result;
  }

  std::string SigningSecret() const override {
    const absl::MutexLock lock(&mutex_);
    Refresh().IgnoreError();  // The last contents stay in use.
    return sender_->SigningSecret();
  }

 private:
  // Each file on its own, so that a bad one does not hold back the others.
  absl::Status Refresh() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    absl::Status status;
    for (auto& [path, contents] : files_) {
      const absl::StatusOr<std::string> current = ReadSecretFile(path);
      status.Update(current.status());
      if (!current.ok() || *current == contents) continue;
      SecretFiles changed = files_;
      changed[path] = *current;
      absl::StatusOr<std::shared_ptr<const Sender>> rebuilt = rebuild_(std::move(changed));
      status.Update(rebuilt.status());
      if (!rebuilt.ok()) continue;
      contents = *current;
      sender_ = *std::move(rebuilt);
    }
    return status;
  }

  const SenderFactory rebuild_;
  mutable absl::Mutex mutex_;
  mutable SecretFiles files_ ABSL_GUARDED_BY(mutex_);
  mutable std::shared_ptr<const Sender> sender_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::string> ReadSecretFile(const std::filesystem::path& path) {
  http::Secret secret = {.file = path};
  RETURN_IF_ERROR(secret.Load());
  if (secret.text.empty()) return InvalidArgument("{} is empty", path.string());
  return secret.text;
}

std::shared_ptr<const Sender> FollowSecretFiles(std::shared_ptr<const Sender> sender,
                                                SecretFiles files, SenderFactory rebuild) {
  if (files.empty()) return sender;
  return std::make_shared<FileFollowingSender>(std::move(sender), std::move(files),
                                               std::move(rebuild));
}

}  // namespace tocsin::rules
