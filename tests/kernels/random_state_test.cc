#include "kernels/random_state.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using kernels::RandomState;

std::uint64_t in_child(const std::function<std::uint64_t()>& draw) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  std::uint64_t key = 0;
  if (child == 0) {
    key = draw();
    _exit(write(ends[1], &key, sizeof(key)) == sizeof(key) ? 0 : 1);
  }
  close(ends[1]);
  CHECK(read(ends[0], &key, sizeof(key)) == sizeof(key));
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return key;
}

}  // namespace

TEST_CASE("a parent and each of its children take different keys, with or without a seed") {
  RandomState state;
  const auto check_all_differ = [](const std::function<std::uint64_t()>& draw) {
    CHECK(std::set{in_child(draw), in_child(draw), draw()}.size() == 3);
  };
  check_all_differ([&] { return state.next_key(); });
  check_all_differ([&] { return state.next_key(5); });
  state.set_seed(5);
  check_all_differ([&] { return state.next_key(); });
}

TEST_CASE("a seed decides the keys in a child too") {
  RandomState state;
  RandomState twin;
  CHECK(in_child([&] { return state.next_key(5) - twin.next_key(5); }) == 0);
  CHECK(in_child([] { return RandomState().next_key(5); }) == state.next_key(5));
  const auto reseeded = [&] {
    state.set_seed(5);
    return state.next_key();
  };
  CHECK(in_child(reseeded) == reseeded());
}

TEST_CASE("the model's own sequence is not that of an equal seed argument") {
  RandomState state;
  state.set_seed(5);
  CHECK(state.next_key() != state.next_key(5));
}

}  // namespace flatrun::test
