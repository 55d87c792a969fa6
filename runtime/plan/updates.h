#pragma once

#include <cstddef>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::runtime {

// An output of a plan that is one of its inputs with some rows written. A run may give both the same address, and then
// only those rows are touched.
struct Update {
  std::size_t input = 0;
  std::size_t output = 0;
  Int axis = 0;
  bool grows = false;  // along that axis, with the length. It then has the strides of kernels::Growth::room
};

// `varies` says of each value whether its shape depends on the length. It is empty if the plan is for one length.
std::vector<Update> find_updates(const ops::Program& program, const std::vector<bool>& varies = {});

}  // namespace flatrun::runtime
