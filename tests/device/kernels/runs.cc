// Kernels in a model that is run more than once, which is when their launches are recorded and replayed.
#include <future>

#include "tests/device/support/network.h"

namespace flatrun::test {

TEST_CASE("repeated runs answer for their own inputs, whichever shapes come between") {
  Network network;
  const Model model = network.build();
  for (const int batch : {2, 2, 2, 2, 40, 2, 40, 2, 40, 2, 1}) network.check(model, batch);
}

TEST_CASE("threads that share a model each get their own answers") {
  constexpr int kThreads = 4;
  Network network;
  const Model model = network.build();
  std::vector<std::vector<Tensor>> inputs(kThreads);
  for (int i = 0; i < 12 * kThreads; ++i) inputs[i % kThreads].push_back(network.input(1 + i % 3));
  std::vector<std::future<std::vector<Tensor>>> threads;
  for (const std::vector<Tensor>& share : inputs) {
    threads.push_back(std::async(std::launch::async, [&] {
      std::vector<Tensor> results;
      for (const Tensor& x : share) results.push_back(model.run({{"x", x}}).at("y"));
      return results;
    }));
  }
  for (int thread = 0; thread < kThreads; ++thread) {
    for (int i = 0; const Tensor& y : threads[thread].get())
      check_close(y, network.expected(inputs[thread][i++]), 5e-5);
  }
}

}  // namespace flatrun::test
