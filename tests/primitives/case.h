// One description of a case serves every kernel of its primitive, after ggml's test-backend-ops.
#pragma once

#include <functional>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "tests/primitives/describe.h"
#include "tests/primitives/inputs.h"

namespace flatrun::test {

using Tensors = std::vector<Tensor>;

// For a case that does not care which kernel takes it.
inline constexpr const char* kAnyKernel = "*";

struct Checks {
  // Results that are known, or a function that gets them in another way. Every kernel must give these, and the plain
  // kernel's.
  Tensors expected;
  std::function<Tensors(const Tensors& inputs)> reference;
  // Words of the message with which the shape rule, or else every kernel, must fail.
  std::string error;

  // A float32 result may be off by tolerance * max(1, |expected|), and a float64 one by 1e-7 of that.
  double tolerance = 0;
  // False where float64 would rightly give other results than float32.
  bool holds_in_float64 = true;

  // The CPU kernel that must take the case, without the instruction set: "simd:softmax", "onednn".
  std::string tuned = "plain";
  // An odd count splits the work unevenly.
  std::vector<int> threads{3};

  // The GPU kernel that must take it: "gpu:softmax". Without one, the case is not run there.
  std::string gpu;
  // In place of `tolerance`. A real GPU sums in another order, and its math functions are a few ulps off.
  std::optional<double> gpu_tolerance;
  Precision precision = Precision::kFloat32;
};

struct Case {
  ops::Primitive primitive;
  Inputs inputs;
  Checks checks;
  std::string attributes;
  std::string name;  // "softmax: along every axis #3". It also seeds the inputs
  std::source_location place;
};

// Where a group puts its cases.
class Cases {
 public:
  explicit Cases(std::vector<Case>& table) : table_(table) {}

  template <class P>
  void add(const P& primitive, const Inputs& inputs, const Checks& checks = {}) {
    append(primitive, describe(primitive), inputs, checks);
  }

 private:
  void append(const ops::Primitive& primitive, const std::string& attributes, const Inputs& inputs,
              const Checks& checks);

  std::vector<Case>& table_;
};

// Adds a group to the table. Its title has no comma, which would split a filter on the command line.
struct Group {
  Group(const char* title, void (*write)(Cases&, Random&), Place place = Place::current());
};

// CASES("title") { cases.add(...); }, where `random` is at hand for shapes and attributes.
#define CASES(title) FLATRUN_CASES(title, INTERNAL_CATCH_UNIQUE_NAME(write_cases))
#define FLATRUN_CASES(title, write)                                   \
  static void write(Cases&, Random&);                                 \
  static const Group INTERNAL_CATCH_UNIQUE_NAME(group){title, write}; \
  static void write(Cases& cases, [[maybe_unused]] Random& random)

ops::Types types_of(const Inputs& inputs);

// Whether the shape rule does.
bool accepts(const ops::Primitive& primitive, const ops::Types& inputs);

// For a reference that is made of other primitives.
Tensor plain_result(const ops::Primitive& primitive, const Tensors& inputs);

}  // namespace flatrun::test
