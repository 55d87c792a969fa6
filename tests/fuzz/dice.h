// Random values of the kinds that break code.
#pragma once

#include <random>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  // From 0 to count - 1.
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <class Items>
  decltype(auto) pick(Items& items) {
    return items[below(items.size())];
  }

  // Each returns a neighbour of the old value, or an extreme.
  Int change(Int old);
  double change(double old);
  bool change(bool old) { return !old; }
  DType change(DType old);
  Int change_extent(Int old);
  Shape change_shape(Shape old);
  Tensor change(const Tensor& old);

  // Changes, adds or removes an item.
  template <class T>
  void change_list(std::vector<T>& items) {
    if (items.empty() || one_in(8)) {
      items.push_back(items.empty() ? change(T{}) : T(pick(items)));
    } else if (one_in(8)) {
      items.erase(items.begin() + below(items.size()));
    } else {
      const int index = below(items.size());
      items[index] = change(T(items[index]));
    }
  }

 private:
  std::mt19937 engine_;
};

// The elements, repeated or cut off to fill the shape. The tensor itself if that would be large.
Tensor refilled(const Tensor& tensor, const Shape& shape);

}  // namespace flatrun::fuzz
