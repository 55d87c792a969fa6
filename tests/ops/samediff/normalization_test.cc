#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("batchnorm applies gamma and beta only where they are given") {
  const Tensor x = f32({2, 2}, {3, 5, 7, 11});
  const Tensor mean = f32({2}, {1, 2});
  const Tensor variance = f32({2}, {3, 8});
  const Tensor extra = f32({2}, {10, -1});
  check_close(op("batchnorm", {x, mean, variance}, {{0, 0}, {1}}), f32({2, 2}, {1, 1, 3, 3}));
  check_close(op("batchnorm", {x, mean, variance, extra}, {{1, 0}, {1}}), f32({2, 2}, {10, -1, 30, -3}));
  check_close(op("batchnorm", {x, mean, variance, extra}, {{0, 1}, {1}}), f32({2, 2}, {11, 0, 13, 2}));
  check_close(op("batchnorm", {x, mean, variance}, {{0, 0, -2}, {1}}), f32({2, 2}, {1, 2, 5. / 3, 3}));
  check_refused("batchnorm", {x, mean, x}, {{0, 0}, {1}}, "the variance must have shape");
}

TEST_CASE("batchnorm_bp is the gradient in training, where the statistics are those of x") {
  for (const int flags : {0, 1, 2, 3}) {
    const OpArguments arguments{{flags % 2, flags / 2, 0, 2}, {0.1}};
    const auto with_statistics = [](Tensors in) {
      const Tensors moments = evaluate("moments", {in[0]}, {{1}, {1}});
      in.insert(in.begin() + 1, moments.begin(), moments.end());
      return in;
    };
    const auto forward = [&](const Tensors& in) { return evaluate("batchnorm", with_statistics(in), arguments); };
    const auto backward = [&](const Tensors& in, const Tensors& gradients) {
      Tensors operands = with_statistics(in);
      operands.push_back(gradients[0]);
      Tensors results = evaluate("batchnorm_bp", operands, arguments);
      for (const int statistic : {1, 2}) check_equal(results.at(statistic), f64({2, 1, 2}, {0, 0, 0, 0}));
      results.erase(results.begin() + 1, results.begin() + 3);
      return results;
    };
    Random random(1);
    Tensors inputs{random.f64({2, 3, 2}), random.f64({2, 1, 2}), random.f64({2, 1, 2})};
    inputs.resize(1 + flags % 2 + flags / 2);
    check_gradients(forward, backward, inputs);
  }
}

TEST_CASE("fused_batch_norm in training uses the statistics of each channel, in either layout") {
  const Tensor scale = f32({2}, {2, 10});
  const Tensor offset = f32({2}, {0, 1});
  const Tensors last = evaluate("fused_batch_norm", {f32({1, 1, 2, 2}, {0, 0, 8, 6}), scale, offset}, {{0, 1}, {0}});
  check_close(last.at(0), f32({1, 1, 2, 2}, {-2, -9, 2, 11}));
  check_close(last.at(1), f32({2}, {4, 3}));
  check_close(last.at(2), f32({2}, {32, 18}));
  const Tensors first = evaluate("fused_batch_norm", {f32({1, 2, 1, 2}, {0, 8, 0, 6}), scale, offset}, {{1, 1}, {0}});
  check_close(first[0], f32({1, 2, 1, 2}, {-2, 2, -9, 11}));
  check_close(first[2], last[2]);
}

TEST_CASE("fused_batch_norm in inference uses the statistics given") {
  const Tensor x = tensor(DType::kFloat16, {2, 1, 1, 1}, {3, 7});
  const auto one = [](double value) { return f32({1}, {value}); };
  const Tensors results = evaluate("fused_batch_norm", {x, one(4), one(10), one(1), one(3)}, {{0, 0}, {1}});
  check_equal(results.at(0), tensor(DType::kFloat16, x.shape(), {14, 22}));
  check_equal(results.at(1), one(0));
  check_equal(results.at(2), one(0));
  check_refused("fused_batch_norm", {x, x, one(0)}, {{0, 1}}, "the scale must have 1 values");
}

TEST_CASE("layer_norm has a gain for each channel, and gives the bias for a constant slice") {
  const Tensor x = f32({2, 2}, {1, 3, 7, 7});
  const Tensor gain = f32({2}, {2, 5});
  check_close(op("layer_norm", {x, gain}, {.ints = {1}}), f32({2, 2}, {-2, 5, 0, 0}));
  check_close(op("layer_norm", {x, gain, f32({2}, {10, 20})}, {.ints = {-1}}), f32({2, 2}, {8, 25, 10, 20}));
  check_close(op("layer_norm", {x.reshaped({1, 2, 2}), gain}, {.ints = {2}}), f32({1, 2, 2}, {-2, 2, 0, 0}));
  check_close(evaluate("layer_norm_bp", {f32({2}, {7, 7}), gain, gain}, {.ints = {0}})[0], f32({2}, {0, 0}));
  check_equal(op("layer_norm", {f64({3}, {0.1, 0.1, 0.1}), f64({3}, {1, 1, 1})}, {.ints = {0}}), f64({3}, {0, 0, 0}));
  check_refused("layer_norm", {x, gain}, {}, "an axis to normalise over");
  check_refused("layer_norm", {x, x}, {.ints = {1}}, "the gain must have shape [2]");
}

TEST_CASE("layer_norm_bp matches central differences") {
  Random random(7);
  const Tensor x = random.f64({2, 3, 4});
  check_gradients("layer_norm", {x, random.f64({3}), random.f64({3})}, {.ints = {1, 2}});
  check_gradients("layer_norm", {x, random.f64({4})}, {.ints = {1}, .bools = {false}});
}

TEST_CASE("standardize uses the population's deviation, and gives 0 for a constant group") {
  check_close(op("standardize", {f32({2, 2}, {1, 5, 7, 3}), i32({1}, {-1})}), f32({2, 2}, {-1, 1, 1, -1}));
  check_equal(op("standardize", {f64({3}, {0.1, 0.1, 0.1})}, {.ints = {0}}), f64({3}, {0, 0, 0}));
  check_refused("standardize", {f32({1}, {1})}, {}, "the axes are missing");
}

TEST_CASE("standardize_bp is a gradient") {
  const Tensor x = Random(1).f64({3, 2, 4});
  check_gradients("standardize", {x}, {.ints = {0, 2}});
  check_gradients("standardize", {x, i32({1}, {-1})});
}

}  // namespace flatrun::test
