// Forking, with and without other threads inside the library.
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "graph/base/fork.h"
#include "tests/support/services.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

// A child that hangs is ended by its alarm.
[[maybe_unused]] bool holds_in_child(const std::function<bool()>& condition) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(condition() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

#ifndef __SANITIZE_THREAD__  // which cannot follow threads that start after a fork
TEST_CASE("the child of a fork runs a model on threads of its own, and can free it") {
  std::optional<Model> model = network({.threads = 3});
  const NamedTensors inputs{{"x", Random(1).f32({96, kNetworkWidth})}};
  const std::vector<double> expected = numbers(model.value().run(inputs).at("y"));
  for (const bool runs : {false, true}) {
    CHECK(holds_in_child([&] {
      const bool right = !runs || (numbers(model.value().run(inputs).at("y")) == expected && thread_count() == 3);
      model.reset();
      return right;
    }));
  }
}

TEST_CASE("a child plans what another thread was planning at the fork") {
  std::latch planning(1);
  std::latch forked(1);
  CustomOp slow = copying_op();
  slow.infer = [&, parent = getpid()](const CustomNode&, const std::vector<TensorType>& inputs) {
    if (getpid() == parent) {
      planning.count_down();
      forked.wait();
    }
    return inputs;
  };
  GraphBuilder graph;
  const Model model = graph.input("x", DType::kFloat32).op(slow, {"x"}, {"y"}).build();
  const auto is_right = [&] { return numbers(model.run({{"x", f32({1}, {3})}}).at("y"))[0] == 3; };
  const std::jthread planner(is_right);
  planning.wait();
  CHECK(holds_in_child(is_right));
  forked.count_down();
}

TEST_CASE("a fork waits for a short section to end") {
  ForkSafeMutex mutex;
  int steps = 0;
  std::latch locked(1);
  const std::jthread holder([&] {
    const std::scoped_lock lock(mutex);
    locked.count_down();
    for (; steps < 20; ++steps) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  locked.wait();
  CHECK(holds_in_child([&] {
    const std::scoped_lock lock(mutex);
    return steps == 20;
  }));
}

#ifndef __SANITIZE_ADDRESS__  // whose own allocator has locks that a child inherits
TEST_CASE("children of a process whose threads load, plan and run all the time get right answers") {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32).constant("w", Random(1).f32({128, 128})).op("matmul", {"x", "w"}, {"a"});
  const Model model = graph.op("matmul", {"a", "x"}, {"y"}, {.ints = {0, 1}}).build({.threads = 2});
  const NamedTensors inputs{{"x", Random(2).f32({5, 128})}};
  const std::vector<double> expected = numbers(model.run(inputs).at("y"));
  const auto keep_busy = [&](const std::stop_token& stop, int seed) {
    for (Random random(seed); !stop.stop_requested(); model.trim()) {
      model.run({{"x", random.f32({random.integer(1, 300), 128})}});
      if (random.integer(0, 9) == 0) graph.build({.threads = 3});
    }
  };
  const std::jthread first(keep_busy, 1);
  const std::jthread second(keep_busy, 2);
  for (int child = 0; child < 100; ++child) {
    REQUIRE(holds_in_child([&] { return numbers(model.run(inputs).at("y")) == expected; }));
  }
}
#endif
#endif

}  // namespace
}  // namespace flatrun::test
