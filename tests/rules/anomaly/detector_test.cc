// The detector on made-up series.
#include "rules/anomaly/detector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <vector>

namespace tocsin::rules {
namespace {

using Shape = std::function<double(double day)>;

// The hours before `day` of a series with a value every five minutes, and noise of up to 3.
std::vector<HourRange> PastOf(const Shape& shape, double day, double noise = 3) {
  std::mt19937 random(1);
  const int end = static_cast<int>(std::lround(day * 24));
  std::vector<HourRange> past;
  for (int hour = std::max(end - kHistoryHours, 0); hour < end; ++hour) {
    HourRange& range = past.emplace_back();
    for (int i = 0; i < 12; ++i) {
      const double scatter = static_cast<double>(random() % 2001) / 1000 - 1;
      const double value = shape((hour + i / 12.0) / 24) + noise * scatter;
      range = {std::fmin(range.lowest, value), std::fmax(range.highest, value)};
    }
  }
  return past;
}

double Flat(double /*day*/) { return 100; }
// 150 at six in the morning, and 50 at six in the evening.
double Daily(double day) { return 100 + 50 * std::sin(2 * std::numbers::pi * day); }
double Weekly(double day) { return Daily(day) * (std::fmod(day, 7) >= 5 ? 0.5 : 1); }
Shape RaisedBetween(const Shape& shape, double from, double to, double by) {
  return [=](double day) { return shape(day) + (day >= from && day < to ? by : 0); };
}

TEST(DetectorTest, TellsTheUsualFromTheUnusual) {
  const auto nightly_job = [](double day) { return std::fmod(day, 1) < 0.01 ? 500.0 : 100.0; };
  const auto weekly_job = [](double day) { return std::fmod(day, 7) < 0.01 ? 500.0 : 100.0; };
  const auto rare_errors = [](double day) { return std::fmod(day, 2.3) < 0.01 ? 2.0 : 0.0; };
  const auto gaps = [](double day) { return day > 4 && day < 9 ? std::nan("") : Daily(day); };
  const struct {
    const char* name;
    Shape shape;
    double day, usual, too_low, too_high;
    double noise = 3;
  } cases[] = {
      {"noise", Flat, 2, 103, 90, 110},
      {"a constant", Flat, 2, 100.01, 99, 101, 0},
      {"a large offset", [](double) { return 1e12; }, 2, 1e12 + 3, 0.99e12, 1.01e12},
      {"below zero", [](double) { return -100.0; }, 2, -103, -110, -90},
      {"mostly zero", rare_errors, 10, 2, -1, 4, 0},
      {"a trend", [](double day) { return 100 + 20 * day; }, 20, 503, 460, 530},
      {"the daily peak", Daily, 5.25, 150, 110, 170},
      {"the daily trough", Daily, 5.75, 50, 30, 90},
      {"after a gap", gaps, 9.75, 50, 30, 170},
      {"a weekday's peak", Weekly, 23.25, 150, 75, 190},
      {"a weekend's peak", Weekly, 26.25, 75, 20, 150},
      {"a nightly job", nightly_job, 6, 500, 50, 700},
      {"the same at noon", nightly_job, 6.5, 100, 50, 500},
      {"a weekly job", weekly_job, 21, 500, 50, 700},
      {"an hour into a change", RaisedBetween(Flat, 10, 99, 50), 10.04, 100, 90, 150},
      {"two days after it", RaisedBetween(Flat, 10, 99, 50), 12, 150, 100, 170},
      {"two weeks after it", RaisedBetween(Flat, 10, 99, 50), 24.25, 148, 100, 170},
      {"after an incident", RaisedBetween(Flat, 5, 5.2, 900), 7, 100, 85, 130},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const Band band = ExpectedBand(PastOf(c.shape, c.day, c.noise), 1);
    EXPECT_GT(band.lower, c.too_low);
    EXPECT_LE(band.lower, c.usual);
    EXPECT_GE(band.upper, c.usual);
    EXPECT_LT(band.upper, c.too_high);
  }
}

TEST(DetectorTest, ANewSeriesLearnsAndThenIsNotSurprisedByItsFirstDay) {
  EXPECT_FALSE(ExpectedBand({}, 1).known());
  for (const double start : {0.0, 0.2, 0.45, 0.7}) {
    const Shape shape = [start](double day) { return Daily(day + start); };
    for (int hour = 1; hour < 30; ++hour) {
      const std::vector<HourRange> hours = PastOf(shape, (hour + 1) / 24.0);
      const Band band = ExpectedBand(std::span(hours).first(hour), 1);
      ASSERT_EQ(band.known(), hour >= kLearningHours + kSettlingHours) << hour;
      EXPECT_FALSE(hours.back().lowest < band.lower || hours.back().highest > band.upper)
          << start << " " << hour;
    }
  }
}

TEST(DetectorTest, AGreaterMarginWidensTheBand) {
  const std::vector<HourRange> past = PastOf(Daily, 6);
  const Band tight = ExpectedBand(past, 0.5);
  const Band wide = ExpectedBand(past, 2);
  EXPECT_LT(wide.lower, tight.lower);
  EXPECT_GT(wide.upper, tight.upper);
}

TEST(DetectorTest, TheLargestNumbersRaiseNoFalseAlarm) {
  const Band band = ExpectedBand(std::vector<HourRange>(100, {-1.7e308, 1.7e308}), 1);
  EXPECT_FALSE(band.upper < 1.7e308 || band.lower > -1.7e308);
}

TEST(BandTest, SaysWhereAValueLies) {
  EXPECT_EQ(DescribePlace(95, {12.345, 55}), "40 above the expected 12.3 to 55");
  EXPECT_EQ(DescribePlace(0, {1200.4, 5400}), "1200 below the expected 1200 to 5400");
  EXPECT_EQ(DescribePlace(0.9995, {0.99912, 1.00021}), "within the expected 0.99912 to 1.0002");
  const Band of_a_count = {-20, 50, true};
  EXPECT_EQ(of_a_count.ShownFor(0).lower, 0);
  EXPECT_EQ(of_a_count.ShownFor(-1).lower, -20);
}

}  // namespace
}  // namespace tocsin::rules
