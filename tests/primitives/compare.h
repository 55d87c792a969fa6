// Judging what a kernel gave.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/primitives/node.h"

namespace flatrun::test {

// What every kernel must give: the plain kernel's result, if there is one, and what the case says. It checks that the
// two agree.
std::vector<Result> answers_for(const Case& test, Node& node);

// Stops the test at the first element that differs. NaN equals NaN.
void check_result(const Result& found, const Result& expected, double tolerance);

// Whether a kernel's name is the one in a case, which may leave out the end: "onednn" for "onednn:jit:avx2".
bool is_named(const std::string& kernel, const std::string& expected);

// The position of the first factory that accepts the case, or their count if none does.
std::size_t first_to_accept(std::span<const kernels::KernelTable::Factory> factories, const Case& test,
                            const Setup& setup);

}  // namespace flatrun::test
