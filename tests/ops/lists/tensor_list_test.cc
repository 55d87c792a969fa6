#include "ops/lists/tensor_list.h"

#include <algorithm>
#include <map>

#include "tests/support/tensors.h"

namespace flatrun::test {

using ops::TensorList;

TEST_CASE("appending to a copy of a list shares its storage, and changes no other list") {
  const TensorList one({i32({}, {1})});
  TensorList two = one;
  TensorList other = one;
  two.set(1, i32({}, {2}));
  other.set(1, i32({}, {3}));
  CHECK(two.elements().data() == one.elements().data());
  CHECK(one.size() == 1);
  check_equal(two.elements().back(), i32({}, {2}));
  check_equal(other.elements().back(), i32({}, {3}));
}

TEST_CASE("a list may have gaps of any size, and holds one dtype") {
  constexpr Int kFar = Int{1} << 60;
  TensorList list;
  list.set(kFar, i32({}, {7}));
  list.set(1, i32({}, {5}));
  CHECK(list.size() == 2);
  check_equal(list.at(kFar), i32({}, {7}));
  check_equal(list.front(), i32({}, {5}));
  check_error([&] { list.at(2); }, "element 2 of the list has not been written");
  check_error([&] { list.at(-1); }, "element -1 of the list has not been written");
  check_error([&] { list.elements(); }, "element 0 of the list has not been written");
  check_error([&] { list.set(-1, i32({}, {0})); }, "index -1 is negative");
  check_error([&] { list.set(0, f32({}, {0})); }, "the list holds int32, found float32");
  check_error([&] { return TensorList({i32({}, {0}), f32({}, {0})}); }, "the list holds int32, found float32");
}

TEST_CASE("lists behave as independent maps, however they are copied and written") {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<TensorList> lists(3);
    std::vector<std::map<Int, int>> maps(3);
    for (int step = 0; step < 40; ++step) {
      const std::size_t target = random.integer(0, 2);
      if (random.integer(0, 2) == 0) {
        const std::size_t source = random.integer(0, 2);
        lists[target] = lists[source];
        maps[target] = maps[source];
      }
      const Int index = random.integer(0, std::ssize(maps[target]) + 2);
      lists[target].set(index, Tensor::of<int>({}, {step}));
      maps[target][index] = step;
      for (std::size_t i = 0; i < lists.size(); ++i) {
        const auto agrees = [&](const std::pair<const Int, int>& entry) {
          return lists[i].at(entry.first).values<int>()[0] == entry.second;
        };
        REQUIRE((lists[i].size() == std::ssize(maps[i]) && std::ranges::all_of(maps[i], agrees)));
      }
    }
  }
}

}  // namespace flatrun::test
