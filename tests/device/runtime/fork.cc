// The driver's state does not survive a fork.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/device/runtime/test_device.h"
#include "tests/device/support/network.h"

namespace flatrun::test {
namespace {

bool holds_in_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) _exit([&]() noexcept { return claim() ? 0 : 1; }());
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

bool is_refused_for_the_fork(const std::function<void()>& action) try {
  action();
  return false;
} catch (const Error& error) {
  return error.kind() == ErrorKind::kDevice && std::string(error.what()).find("was forked") != std::string::npos;
}

}  // namespace

TEST_CASE("a forked child is told that it cannot use the device, and may drop what it inherited") {
  Network network;
  std::optional<Model> model = network.build();
  std::optional<Runner> runner = model->runner({"x"}, {"y"});
  const Tensor x = network.input(1);
  Tensor y;
  for (int run = 0; run < 3; ++run) {
    network.check(*model, 1);
    runner->run({&x, 1}, {&y, 1});
  }

  const std::vector<std::function<void()>> uses{
      [&] { model->run({{"x", x}}); },
      [&] { model->run({{"x", network.input(4)}}); },
      [&] { runner->run({&x, 1}, {&y, 1}); },
      [&] { network.build(); },
  };
  for (const auto& use : uses) CHECK(holds_in_child([&] { return is_refused_for_the_fork(use); }));
  CHECK(holds_in_child([&] { return network.expected(x).size() > 0 && !fatal_device_error().empty(); }));
  CHECK(holds_in_child([&] {
    const long before = counters().live_bytes;
    model.reset();
    runner.reset();
    return counters().live_bytes == before;
  }));

  CHECK(fatal_device_error().empty());
  network.check(*model, 1);
}

}  // namespace flatrun::test
