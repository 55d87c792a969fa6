#include "kernels/cpu/plain/instance_norm.h"

#include <cmath>

#include "kernels/cpu/loops/lanes.h"
#include "kernels/cpu/loops/pacing.h"

namespace flatrun::kernels::cpu::plain {

using enum ops::InstanceNorm::Input;

Kernel instance_norm(const ops::InstanceNorm& primitive, const Request& request) {
  const AxisSplit image = split_at(request.shape(kX), 1, std::ssize(request.shape(kX)) - 2);
  const auto run = [image, norm = primitive.norm](const Context& context) {
    for_lanes<1>(context.threads, image, 8, [&](const Lanes& channel) {
      const auto for_positions = [&](const auto& visit) {
        Pace pace;
        for (Int i = 0; i < image.extent; ++i, pace.note(4)) visit(channel.first + i * image.inner);
      };
      const auto* x = context.input<float>(kX);
      const auto count = static_cast<double>(image.extent);
      double total = 0;
      for_positions([&](Int at) { total += x[at]; });
      const double mean = total / count;
      double squares = 0;
      for_positions([&](Int at) {
        const double square = (x[at] - mean) * (x[at] - mean);
        squares += norm.squares_in_double ? square : static_cast<float>(square);
      });
      const double deviation = std::sqrt(squares / count + norm.epsilon);
      const double scale = context.inputs.size() > kScale ? context.input<float>(kScale)[channel.reduced] : 1;
      const double shift = context.inputs.size() > kShift ? context.input<float>(kShift)[channel.reduced] : 0;
      for_positions([&](Int at) {
        context.output<float>()[at] = static_cast<float>((x[at] - mean) / deviation * scale + shift);
      });
    });
  };
  return {.name = "plain:instance_norm", .run = run, .overwritable = {kX}};
}

void add_instance_norm(KernelTable& table) { table.add(instance_norm); }

}  // namespace flatrun::kernels::cpu::plain
