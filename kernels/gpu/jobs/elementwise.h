#pragma once

#include <array>
#include <type_traits>

#include "graph/tensor/convert_element.h"
#include "kernels/formulas.h"
#include "kernels/gpu/jobs/view.h"
#include "ops/primitives/chain.h"

namespace flatrun::kernels::gpu::jobs {

// A Unary whose op is chosen while running. All threads take the same branch, so the choice is cheap.
template <class T>
struct Function {
  Function(const ops::Unary& unary = {}) : op(unary.op), alpha(convert<T>(unary.alpha)), beta(convert<T>(unary.beta)) {}

  template <std::size_t kCount>
  FLATRUN_PORTABLE void operator()(std::array<T, kCount>& values) const {
    visit(op, [&]<ops::UnaryOp kOp> {
      FLATRUN_UNROLL
      for (std::size_t i = 0; i < kCount; ++i) values[i] = apply<kOp>(values[i], alpha, beta);
    });
  }

  FLATRUN_PORTABLE T operator()(T x) const {
    std::array values{x};
    (*this)(values);
    return values[0];
  }

  ops::UnaryOp op;
  T alpha;
  T beta;
};

// a = a op b, for an op that is no comparison.
template <class T, std::size_t kCount>
FLATRUN_PORTABLE void combine(ops::BinaryOp op, std::array<T, kCount>& a, const std::array<T, kCount>& b,
                              const Operands& data) {
  visit(op, [&]<ops::BinaryOp kOp> {
    if constexpr (kDefinedFor<kOp, T> && !ops::is_comparison(kOp)) {
      FLATRUN_UNROLL
      for (std::size_t i = 0; i < kCount; ++i) {
        if (kDivides<kOp> && std::is_integral_v<T> && b[i] == 0) {
          data.report(Fault::kDivision);
        } else {
          a[i] = apply<kOp>(a[i], b[i]);
        }
      }
    }
  });
}

// Operands: the result, then the inputs. The result may be any input of its size.
template <class T>
struct Chain {
  // An item is this many elements, a whole grid apart, whose loads are in flight together.
  static constexpr int kWidth = std::is_same_v<T, float> ? 4 : 1;
  using Values = std::array<T, kWidth>;

  struct Link {
    Function<T> function;
    ops::BinaryOp op{};
    bool swapped = false;
    int operand = 0;
  };

  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    Values values = load(data, 0, item);
    for (int i = 0; i < length; ++i) {
      const Link& link = links[i];
      if (link.operand == ops::Chain::kNothing) {
        if constexpr (std::is_floating_point_v<T>) link.function(values);
        continue;
      }
      const Values other = link.operand == ops::Chain::kItself ? values : load(data, link.operand, item);
      const Values right = link.swapped ? values : other;
      if (link.swapped) values = other;
      combine(link.op, values, right, data);
    }
    FLATRUN_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      if (item + i * items < count) data.at<T>(0)[item + i * items] = values[i];
    }
  }

  FLATRUN_PORTABLE Values load(const Operands& data, int input, Index item) const {
    Values values{};
    FLATRUN_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      if (item + i * items < count) values[i] = data.at<T>(1 + input)[views[input](item + i * items)];
    }
    return values;
  }

  Index count = 0;
  Index items = 0;
  int length = 0;
  std::array<Link, ops::Chain::kMostLinks> links;
  std::array<View, ops::Chain::kMostInputs> views;
};

// Operands: the result, a, b.
template <class T>
struct Compare {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    visit(op, [&]<ops::BinaryOp kOp> {
      if constexpr (ops::is_comparison(kOp)) {
        data.at<bool>(0)[item] = apply<kOp>(data.at<T>(1)[a(item)], data.at<T>(2)[b(item)]);
      }
    });
  }

  ops::BinaryOp op;
  View a;
  View b;
};

// Operands: the result, the condition, the two choices.
template <class Word>
struct Select {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    data.at<Word>(0)[item] =
        data.at<bool>(1)[condition(item)] ? data.at<Word>(2)[if_true(item)] : data.at<Word>(3)[if_false(item)];
  }

  View condition;
  View if_true;
  View if_false;
};

// Operands: the target, the source.
template <class From>
struct Cast {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    store<Float16, float, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
          std::uint32_t, std::uint64_t, BFloat16, double>(data, to(item), data.at<From>(1)[from(item)]);
  }

  template <class To, class... Others>
  FLATRUN_PORTABLE void store(const Operands& data, Index offset, From x) const {
    constexpr DType kDType = dtype_of<To>();
    if (dtype == kDType) {
      data.at<To>(0)[offset] = convert<To>(x);
    } else if constexpr (sizeof...(Others) > 0) {
      store<Others...>(data, offset, x);
    }
  }

  DType dtype;
  View to;
  View from;
};

}  // namespace flatrun::kernels::gpu::jobs
