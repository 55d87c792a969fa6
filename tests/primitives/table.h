// What a runner needs of the table.
#pragma once

#include <vector>

#include "tests/primitives/case.h"

namespace flatrun::test {

const std::vector<Case>& all_cases();

struct Runner {
  bool (*takes)(const Case&);
  void (*check)(const Case&);
};

// The body of a runner's main. Each case becomes a test of its own, so Catch2's filters choose among them: "conv:*".
int run_table(const Runner& runner, int argc, char** argv);

}  // namespace flatrun::test
