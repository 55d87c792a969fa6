#include "ops/onnx/named_activation.h"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::ops::onnx {

NamedActivation activation_named(const std::string& name) {
  using enum UnaryOp;
  static constexpr auto kKnown = std::to_array<std::pair<std::string_view, NamedActivation>>({
      {"Affine", {{kAffine, 1, 0}, 2}},
      {"Elu", {{kElu, 1}, 1}},
      {"HardSigmoid", {{kHardSigmoid, 0.2F, 0.5}, 2}},
      {"HardSwish", {{kHardSwish, 1.0 / 6, 0.5}}},
      {"LeakyRelu", {{kLeakyRelu, 0.01F}, 1}},
      {"Relu", {{kRelu}}},
      {"ScaledTanh", {{kScaledTanh, 1, 1}, 2}},
      {"Sigmoid", {{kSigmoid}}},
      {"Softplus", {{kSoftplus}}},
      {"Softsign", {{kSoftsign}}},
      {"Tanh", {{kTanh}}},
      {"ThresholdedRelu", {{kThresholdedRelu, 1}, 1}},
  });
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  for (const auto& [known, activation] : kKnown) {
    if (std::ranges::equal(known, name, {}, lower, lower)) return activation;
  }
  fail(ErrorKind::kUnsupported, "the activation '{}' is not supported", name);
}

}  // namespace flatrun::ops::onnx
