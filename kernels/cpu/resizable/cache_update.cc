#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/write_rows.h"
#include "kernels/cpu/resizable/families.h"
#include "ops/primitives/movement.h"
#include "ops/primitives/write_rows.h"

namespace flatrun::kernels::cpu::resizable {

Run cache_update(Sizes& sizes) {
  const bool has_room = sizes.request().updates_cache;
  const auto* write = sizes.sample().primitive.as<ops::WriteRows>();
  const auto* concat = sizes.sample().primitive.as<ops::Concat>();
  if (write == nullptr && (concat == nullptr || !has_room)) return nullptr;
  const Int axis = write != nullptr ? write->axis : concat->axis;
  const Sizes::Split cache = sizes.split(axis, axis);
  const Polynomial count = sizes.of([&](const Sample& sample) { return sample.inputs[1].shape[axis]; });
  const Polynomial new_rows = sizes.of([&](const Sample& sample) { return sample.outputs[0].shape[axis]; });
  const Polynomial batch =
      sizes.of([&](const Sample& sample) { return write != nullptr ? sample.inputs[0].shape[0] : 1; });
  sizes.require(cache.outer.degree() + cache.inner.degree() == 0);
  const plain::CacheUpdate fixed{.batch = batch.constant,
                                 .heads = cache.outer.constant / std::max<Int>(batch.constant, 1),
                                 .row_bytes = cache.inner.constant * size_of(sizes.sample().inputs[0].dtype)};
  return [=](const Context& context) {
    const Int length = context.growth.length;
    plain::CacheUpdate update = fixed;
    update.old_rows = cache.extent.at(length);
    update.new_rows = new_rows.at(length);
    update.capacity = new_rows.at(has_room ? context.growth.room : length);
    update.count = count.at(length);
    plain::write_rows(context, update);
  };
}

}  // namespace flatrun::kernels::cpu::resizable
