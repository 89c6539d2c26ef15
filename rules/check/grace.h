// The time during which senders are taken to be catching up.
#pragma once

#include <atomic>

#include "base/clock.h"

namespace tocsin::rules {

// Thread-safe, and takes no lock.
class GracePeriod {
 public:
  GracePeriod(Millis length, Millis start) : length_(length), start_(start) {}

  void Restart(Millis now) { start_ = now; }

  // A start in the future means that the clock was set back; the period then starts now.
  bool Covers(Millis now) {
    Millis start = start_;
    if (now < start) start_ = start = now;
    return now - start < length_;
  }

 private:
  const Millis length_;
  std::atomic<Millis> start_;
};

}  // namespace tocsin::rules
