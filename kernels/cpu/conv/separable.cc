#include "ops/primitives/separable.h"

#include <algorithm>

#include "graph/base/memory.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/gemm/blocked_gemm.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Separable;

// A pointwise stage, for one row of its image.
class Pointwise {
 public:
  Pointwise(const Separable& primitive, int stage, const Shape& image, Int filters, const Request& request)
      : pixels_(image[2]),
        product_(Product::Rows::dense(pixels_, image.back()), filters, filters,
                 primitive.stages[stage].epilogue.activation, 1, 1),
        weights_(pack_filters(request, Separable::weights_input(stage), product_.panels())) {}

  void run(const Buffers& row) const {
    product_.run(row, weights_.get(), {0, pixels_}, {0, std::ssize(product_.panels())});
  }

 private:
  Int pixels_;
  Product product_;
  WeightCache::Block weights_;
};

class RowByRow {
 public:
  RowByRow(const Separable& primitive, const Geometry& image, const ops::Types& images, const Request& request)
      : image_(image),
        middle_(primitive.depthwise),
        has_residual_(primitive.stages.back().epilogue.residual),
        depthwise_(image, primitive.stages[middle_], request, Separable::weights_input(middle_)),
        input_row_(images[0].shape[2] * images[0].shape[3]),
        result_row_(images.back().shape[2] * images.back().shape[3]),
        line_(static_cast<Int>(round_up(image.across.extent * image.channels, kAlignment / sizeof(float)))) {
    if (middle_ == 1) {
      before_.emplace(primitive, 0, images[0].shape, image.channels, request);
      kept_lines_ = std::min(image.down.span(), image.down.extent);
    }
    if (middle_ + 1 < std::ssize(primitive.stages))
      after_.emplace(primitive, middle_ + 1, images[middle_ + 1].shape, images.back().shape.back(), request);
    const Int terms = images[0].shape[3] + image.down.size * image.across.size + images.back().shape[3];
    line_work_ = line_ / 16 * terms;
  }

  // The lines that the window can still reach, then a row of the depthwise result.
  std::size_t task_bytes() const {
    return round_up((kept_lines_ * line_ + image_.across.positions * image_.channels) * sizeof(float), kAlignment);
  }

  void run(const Context& context) const {
    const Int rows = image_.batch * image_.down.positions;
    context.threads.for_parts(rows, line_, [&](Int begin, Int end, Int part) {
      run_rows(context, {begin, end}, reinterpret_cast<float*>(context.scratch + part * task_bytes()));
    });
  }

 private:
  void run_rows(const Context& context, Range rows, float* scratch) const {
    const auto bias = [&](int stage) { return context.input<float>(Separable::bias_input(stage)); };
    const Geometry::Axis& down = image_.down;
    const float* residual = has_residual_ ? context.input<float>(context.inputs.size() - 1) : nullptr;
    Int lines_made = 0;
    for (Int row = rows.begin; row < rows.end; ++row, note_work(line_work_)) {
      const Int y = row % down.positions;
      const float* sample = context.input<float>(0) + row / down.positions * down.extent * input_row_;
      const auto kept = [&](Int line) { return scratch + line % kept_lines_ * line_; };
      if (before_) {
        const Int reach = std::min(down.origin(y) + down.span(), down.extent);
        for (lines_made = std::max(y == 0 ? 0 : lines_made, down.origin(y)); lines_made < reach; ++lines_made) {
          before_->run({sample + lines_made * input_row_, kept(lines_made), bias(0)});
          note_work(line_work_);
        }
      }
      Buffers last =
          Buffers{scratch + kept_lines_ * line_, context.output<float>(), nullptr, residual}.from(row * result_row_);
      last.bias = bias(after_ ? middle_ + 1 : middle_);
      depthwise_.run_row(
          y, [&](Int line) { return before_ ? kept(line) : sample + line * input_row_; },
          after_ ? Buffers{nullptr, scratch + kept_lines_ * line_, bias(middle_)} : last);
      if (after_) after_->run(last);
    }
  }

  Geometry image_;
  int middle_;
  bool has_residual_;
  std::optional<Pointwise> before_;
  Depthwise depthwise_;
  std::optional<Pointwise> after_;
  Int input_row_;  // in floats, as the next two
  Int result_row_;
  Int line_;
  Int kept_lines_ = 0;
  Int line_work_;
};

std::optional<Kernel> separable(const Separable& primitive, const Request& request) {
  const ops::Types images = primitive.images(request.inputs);
  const auto geometry = Geometry::of(primitive.stages[primitive.depthwise].window, images[primitive.depthwise].shape);
  if (!geometry) return std::nullopt;
  const auto rows = std::make_shared<const RowByRow>(primitive, *geometry, images, request);
  Kernel kernel{kernel_name("separable_conv"), [rows](const Context& context) { rows->run(context); },
                request.threads * rows->task_bytes()};
  for (int stage = 0; stage < std::ssize(primitive.stages); ++stage)
    kernel.absorbed.push_back(Separable::weights_input(stage));
  if (primitive.stages.back().epilogue.residual) kernel.overwritable = {static_cast<int>(request.inputs.size()) - 1};
  return kernel;
}

}  // namespace

void add_separable(KernelTable& table) { table.add(separable); }

}  // namespace flatrun::kernels::cpu::simd
