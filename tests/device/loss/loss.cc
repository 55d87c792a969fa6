// A fatal error ends the use of the device in its process, so this program has one test.
#include <filesystem>
#include <fstream>

#include "tests/device/runtime/test_device.h"
#include "tests/device/support/network.h"

namespace flatrun::test {

TEST_CASE("a passing error leaves the device usable, and after a fatal one every call says that it is not") {
  const std::string file = scratch_path("failure");
  const Setting failure("FLATRUN_TEST_DEVICE_FAILURE", file);
  const long bytes_before = counters().live_bytes;
  Network network;
  std::optional<Model> model = network.build();
  std::optional<Model> other = network.build();
  for (int run = 0; run < 3; ++run) network.check(*other, 1);

  std::ofstream(file) << "passing";
  check_error([&] { network.check(*model, 1); }, "a passing error", ErrorKind::kDevice);
  CHECK(fatal_device_error().empty());
  std::filesystem::remove(file);
  network.check(*model, 1);

  const std::string words = "until this process is restarted, after a fatal error: the test device has a fatal error";
  std::ofstream(file) << "fatal";
  check_error([&] { network.check(*model, 1); }, words, ErrorKind::kDevice);
  std::filesystem::remove(file);
  CHECK(fatal_device_error().ends_with(words));
  check_error([&] { network.check(*model, 1); }, words, ErrorKind::kDevice);
  check_error([&] { network.check(*other, 1); }, words, ErrorKind::kDevice);
  check_error([&] { network.check(*other, 5); }, words, ErrorKind::kDevice);
  check_error([&] { network.build(); }, words, ErrorKind::kDevice);
  network.check(network.build({}), 1);

  model.reset();
  other.reset();
  CHECK(counters().live_bytes == bytes_before);
}

}  // namespace flatrun::test
