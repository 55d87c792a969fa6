// An embedding table can be a third of a model, and a run reads a few of its rows. So it is never loaded, which would
// copy it unless the file happens to align it.
#include "kernels/cpu/tables/kernels.h"

#include <cstring>

#include "graph/tensor/dtype.h"
#include "graph/tensor/encoded_tensor.h"
#include "kernels/formulas.h"
#include "kernels/stored_bytes.h"
#include "ops/primitives/indexing.h"

namespace flatrun::kernels::cpu::tables {
namespace {

constexpr Int kShortestRow = 64;  // in bytes. The plain kernel is quicker for single elements
// A fault makes dozens of pages resident, and a system call none. From this length on, it costs less than the copy.
constexpr Int kLongRow = 2048;

std::optional<Kernel> stored_gather(const ops::Gather& primitive, const Request& request) {
  const graph::FileElements* table = request.constant(0) == nullptr ? nullptr : file_elements(*request.constant(0));
  if (table == nullptr || primitive.axis != 0) return std::nullopt;
  const Int rows = request.shape(0)[0];
  const Int row_bytes = std::ssize(table->bytes) / rows;
  if (row_bytes < kShortestRow) return std::nullopt;
  const auto run = [=, file = table->file, bytes = table->bytes,
                    count = element_count(request.shape(1))](const Context& context) {
    context.threads.for_ranges(count, row_bytes / 4, [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) {
        const Int row = resolve_index(context.input<Int>(1)[i], rows, primitive.negatives);
        if (row < 0) fail_on_index(context.input<Int>(1)[i], rows);
        const graph::Bytes from = bytes.subspan(row * row_bytes, row_bytes);
        std::byte* to = context.output() + i * row_bytes;
        if (row_bytes >= kLongRow) {
          file->read(from, to);
        } else {
          std::memcpy(to, from.data(), row_bytes);
        }
      }
    });
  };
  return Kernel{.name = "tables:stored_gather", .run = run, .absorbed = {0}};
}

}  // namespace

void add_all(KernelTable& table) { table.add(stored_gather); }

}  // namespace flatrun::kernels::cpu::tables
