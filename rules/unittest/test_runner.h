// Runs a rule test through the code that checks live rules, on a simulated clock.
#pragma once

#include <string>
#include <vector>

#include "rules/unittest/test_file.h"

namespace tocsin::rules {

struct TestFailure {
  std::string heading;  // "file:line: <the case>"
  std::vector<std::string> details;
};

// Empty if the test passes. A rule that fails ends it. Nothing is sent or stored.
std::vector<TestFailure> RunRuleTest(const RuleTestFile& file, const RuleTest& test);

}  // namespace tocsin::rules
