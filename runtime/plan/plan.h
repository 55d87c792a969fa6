// A program with its kernels chosen and its memory laid out. It is immutable, and runs need only addresses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/kernel.h"
#include "ops/program/program.h"
#include "runtime/plan/arena_guard.h"
#include "runtime/plan/backend.h"
#include "runtime/plan/resizable_type.h"
#include "runtime/plan/updates.h"

namespace flatrun::runtime {

enum Side : std::uint8_t { kHost, kDevice };

// An offset from one of a run's base addresses: the inputs, the outputs, the host's arena, the device's,
// then 0 for constants.
struct Address {
  std::size_t base = 0;
  std::size_t offset = 0;
};

struct Step {
  kernels::Kernel kernel;
  std::vector<Address> operands;  // the inputs, then the outputs
  std::size_t input_count = 0;
  Address scratch;
  const graph::Node* origin = nullptr;
  TensorType result;
  std::optional<ResizableType> resized_result;  // of a resizable kernel
  double flops = 0;
  bool recordable = false;      // it only launches work on the device, at addresses that are the same in every run
  std::vector<ArenaPart> uses;  // of the host's arena, if kGuardsArena

  std::string label() const { return origin == nullptr ? "" : origin->label(); }
};

struct Plan {
  std::size_t input_count = 0;
  ops::Types outputs;
  std::vector<ResizableType> resized_outputs;  // if it serves many lengths. `outputs` is then for the most
  std::vector<Update> updates;
  std::vector<Step> steps;
  std::size_t arena_bytes = 0;
  std::size_t device_arena_bytes = 0;
  std::vector<bool> stays_on_device;                   // by output
  std::uint64_t id = 0;                                // never the same for two plans
  std::vector<std::shared_ptr<const void>> constants;  // keeps them alive

  std::size_t arena_base(Side side) const { return input_count + outputs.size() + side; }
  std::size_t absolute_base() const { return arena_base(kDevice) + 1; }
};

// Which inputs are on the device, and which outputs may stay there. An empty list means none.
struct Residence {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

// What makes a plan serve a range of lengths. Its program is the one for the most.
struct Resizing {
  struct Step {
    kernels::Kernel kernel;
    ResizableType result;
  };

  std::vector<bool> varies;                // by value: whether its shape depends on the length
  std::vector<std::optional<Step>> steps;  // by instruction, for those that do, apart from reshapes
};

// Plans the program as it is. Its uses must be counted.
Plan make_plan(const ops::Program& program, const Backend& backend, const Residence& residence = {},
               Resizing resizing = {});

// Optimises the program, if the backend says so, and plans it.
Plan compile(ops::Program& program, const Backend& backend, const Residence& residence = {});

}  // namespace flatrun::runtime
