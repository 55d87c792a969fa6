#include "tests/primitives/table.h"

#include <catch2/catch_session.hpp>
#include <catch2/interfaces/catch_interfaces_test_invoker.hpp>

#include "kernels/cpu/kernels.h"

namespace flatrun::test {
namespace {

struct Source {
  std::string title;
  void (*write)(Cases&, Random&);
  Place place;
};

std::vector<Source>& sources() {
  static std::vector<Source> all;
  return all;
}

class Invoker : public Catch::ITestInvoker {
 public:
  Invoker(const Runner& runner, const Case& test) : runner_(runner), test_(test) {}

  void invoke() const override {
    std::string inputs;
    for (const Input& input : test_.inputs) inputs += text(" {}{}", input.is_constant ? "const " : "", input.type);
    INFO("attributes: " << test_.attributes << "\ninputs:" << inputs);
    runner_.check(test_);
  }

 private:
  Runner runner_;
  const Case& test_;
};

}  // namespace

void Cases::append(const ops::Primitive& primitive, const std::string& attributes, const Inputs& inputs,
                   const Checks& checks) {
  table_.push_back({primitive, inputs, checks, attributes});
}

Group::Group(const char* title, void (*write)(Cases&, Random&), Place place) {
  sources().push_back({title, write, place});
}

const std::vector<Case>& all_cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> table;
    for (const auto& [title, write, place] : sources()) {
      const std::size_t first = table.size();
      Cases cases(table);
      Random random(ops::digest_of(title)[0]);
      write(cases, random);
      for (int number = 0; Case& test : std::span(table).subspan(first)) {
        test.name = text("{}: {} #{}", test.primitive.name(), title, ++number);
        test.place = place;
      }
    }
    return table;
  }();
  return all;
}

int run_table(const Runner& runner, int argc, char** argv) {
  for (const Case& test : all_cases()) {
    if (!runner.takes(test)) continue;
    const Catch::AutoReg registration(Catch::Detail::make_unique<Invoker>(runner, test),
                                      {test.place.file_name(), test.place.line()}, {}, {test.name});
  }
  return Catch::Session().run(argc, argv);
}

ops::Types types_of(const Inputs& inputs) {
  ops::Types types;
  for (const Input& input : inputs) types.push_back(input.type);
  return types;
}

bool accepts(const ops::Primitive& primitive, const ops::Types& inputs) try {
  primitive.infer(inputs);
  return true;
} catch (const Error&) {
  return false;
}

Tensor plain_result(const ops::Primitive& primitive, const Tensors& inputs) {
  kernels::ThreadPool caller_only(1);
  return kernels::cpu::evaluate(kernels::cpu::plain_kernels(), primitive, inputs, MemoryBudget(), caller_only)[0];
}

}  // namespace flatrun::test
