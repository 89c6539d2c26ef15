// The threads that drive notification in real time.
#pragma once

#include <absl/synchronization/notification.h>

#include <atomic>
#include <thread>

#include "rules/deliver/outbox_runner.h"
#include "rules/notify/notify_service.h"

namespace tocsin::rules {

// Ticks a service, delivers from its outbox and forwards its alerts, from construction to
// destruction. The service must outlive it.
class NotifyRunner {
 public:
  explicit NotifyRunner(NotifyService& service);
  NotifyRunner(const NotifyRunner&) = delete;
  NotifyRunner& operator=(const NotifyRunner&) = delete;
  ~NotifyRunner();

 private:
  void KeepTicking();
  void KeepForwarding();

  NotifyService& service_;
  OutboxRunner outbox_runner_;
  absl::Notification stop_;
  std::atomic<bool> cancelled_ = false;
  std::thread ticker_;
  std::thread forwarder_;
};

}  // namespace tocsin::rules
