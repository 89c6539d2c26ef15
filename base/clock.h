// Time as Tocsin counts it, and the clocks that are passed to whatever needs the present.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace tocsin {

// A duration in milliseconds, or an instant in milliseconds since 1970-01-01T00:00:00Z.
using Millis = int64_t;

inline constexpr Millis kSecond = 1000;
inline constexpr Millis kMinute = 60 * kSecond;
inline constexpr Millis kHour = 60 * kMinute;
inline constexpr Millis kDay = 24 * kHour;

// Division that rounds towards minus infinity. `divisor` must be positive.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Thread-safe. The time may jump in either direction.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Millis Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Millis Now() const override {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count();
  }
};

// Moves only when told to: for tests, backtests and simulations.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Millis now = 0) : now_(now) {}

  Millis Now() const override { return now_; }
  void Set(Millis now) { now_ = now; }
  void Advance(Millis duration) { now_ += duration; }

 private:
  std::atomic<Millis> now_;
};

}  // namespace tocsin
