#include "kernels/cpu/loops/row_loops.h"

#include <array>

#include "graph/tensor/dtype.h"
#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/loops/pacing.h"

namespace flatrun::kernels::cpu {
namespace {

// Threads are woken as for a cheap function, but interruption must allow for the slowest, such as a power.
template <class Range>
void for_elements(ThreadPool& threads, Int count, Int cost, const Range& range) {
  threads.for_ranges(count, cost, [&](Int first, Int last) {
    for (const auto [begin, end] : Instalments(last - first, 2 * cost)) range(first + begin, first + end);
  });
}

}  // namespace

Kernel unary_kernel(std::string name, UnaryRow row, const ops::Unary& unary, const Request& request) {
  const Int count = element_count(request.result().shape);
  const auto size = static_cast<Int>(size_of(request.dtype()));
  const auto run = [=](const Context& context) {
    for_elements(context.threads, count, 2, [&](Int begin, Int end) {
      row(context.input(0) + begin * size, context.output() + begin * size, end - begin, unary.alpha, unary.beta);
    });
  };
  return {.name = std::move(name), .run = run, .overwritable = {0}};
}

Kernel binary_kernel(std::string name, BinaryRow row, const Request& request) {
  const Shape& shape = request.result().shape;
  const LoopNest<2> nest(shape,
                         {broadcast_strides(request.shape(0), shape), broadcast_strides(request.shape(1), shape)});
  const auto in_size = static_cast<Int>(size_of(request.dtype()));
  const auto out_size = static_cast<Int>(size_of(request.result().dtype));
  const auto run = [=](const Context& context) {
    const auto [a_step, b_step] = nest.row_strides();
    if (nest.size() == 1) return row(context.input(0), 1, context.input(1), 1, context.output(), 1);
    for_elements(context.threads, nest.size(), 1, [&](Int begin, Int end) {
      nest.for_each_row(begin, end, [&](Int position, auto at, Int length) {
        row(context.input(0) + at[0] * in_size, a_step, context.input(1) + at[1] * in_size, b_step,
            context.output() + position * out_size, length);
      });
    });
  };
  return {.name = std::move(name), .run = run, .overwritable = request.full_size_inputs()};
}

Kernel chain_kernel(std::string name, const RowFinder& rows, const ops::Chain& chain, const Request& request) {
  using ops::Chain;
  const Shape& shape = request.result().shape;
  std::array<Ints, Chain::kMostInputs> strides;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    strides[i] = broadcast_strides(i < request.inputs.size() ? request.shape(i) : Shape(), shape);
  }
  const LoopNest<Chain::kMostInputs> nest(shape, strides);
  std::vector<std::pair<UnaryRow, BinaryRow>> functions;
  for (const Chain::Link& link : chain.links) {
    functions.emplace_back(rows.unary(link.function.op, request.dtype()), rows.binary(link.op, request.dtype()));
  }
  const auto size = static_cast<Int>(size_of(request.dtype()));

  constexpr Int kStretch = 1024;
  const auto run_stretch = [=](const Context& context, const auto& at, Int skipped, Int count, void* result) {
    struct Row {
      const void* data;
      Int step;
    };
    const auto input = [&](int i) {
      const Int step = nest.row_strides()[i];
      return Row{context.input(i) + (at[i] + skipped * step) * size, step};
    };
    alignas(64) std::array<double, kStretch> held;  // the result may be an input that a later link reads
    Row value = input(0);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const Chain::Link& link = chain.links[i];
      void* target = i + 1 == functions.size() ? result : held.data();
      if (link.operand == Chain::kNothing) {
        functions[i].first(value.data, target, count, link.function.alpha, link.function.beta);
      } else {
        Row other = link.operand == Chain::kItself ? value : input(link.operand);
        if (link.swapped) std::swap(value, other);
        functions[i].second(value.data, value.step, other.data, other.step, target, count);
      }
      value = {target, 1};
    }
  };
  const auto run = [=](const Context& context) {
    for_elements(context.threads, nest.size(), std::ssize(functions), [&](Int begin, Int end) {
      nest.for_each_row(begin, end, [&](Int position, const auto& at, Int length) {
        for (Int done = 0; done < length; done += kStretch) {
          run_stretch(context, at, done, std::min(kStretch, length - done),
                      context.output() + (position + done) * size);
        }
      });
    });
  };
  return {.name = std::move(name), .run = run, .overwritable = request.full_size_inputs()};
}

}  // namespace flatrun::kernels::cpu
