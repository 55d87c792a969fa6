#include "tests/primitives/node.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "graph/base/memory.h"
#include "graph/tensor/encoded_tensor.h"
#include "kernels/cpu/kernels.h"
#include "kernels/random_state.h"
#include "runtime/plan/arena_guard.h"
#include "tests/primitives/compare.h"

namespace flatrun::test {
namespace {

using kernels::Kernel;
using runtime::ArenaPart;

constexpr std::size_t kGuard = kernels::gpu::kDeviceAlignment;
constexpr int kNanBytes = 0xFF;

Tensors filled_inputs(const Case& test) {
  Random random(ops::digest_of(test.name)[0]);
  Tensors inputs;
  for (const Input& input : test.inputs) inputs.push_back(input.fill(random));
  return inputs;
}

// As a model's file has it, where nothing is aligned.
ops::ConstantPtr constant_in_file(const Tensor& value) {
  std::vector<std::byte> bytes(1 + value.byte_size());
  std::copy_n(static_cast<const std::byte*>(value.data()), value.byte_size(), bytes.begin() + 1);
  const auto file = std::make_shared<const graph::FileContent>(bytes);
  return ops::make_constant(graph::store_in_file(file, file->bytes().subspan(1), value.type()),
                            ops::make_constant(value)->digest);
}

kernels::ThreadPool& pool_of(int threads) {
  static std::map<int, kernels::ThreadPool> pools;
  return pools.try_emplace(threads, threads).first->second;
}

// A kernel's inputs, outputs and scratch in one block, with guards between them. Guards and scratch start as NaN, which
// spoils the result of a kernel that reads them.
class Operands {
 public:
  Operands(const Tensors& inputs, const ops::Types& outputs, std::size_t scratch_bytes, const Setup& setup)
      : input_count_(inputs.size()) {
    // On the CPU a tensor is aligned only for its dtype.
    const auto skew = [&](DType dtype) { return setup.gpu == nullptr ? size_of(dtype) : 0; };
    for (const Tensor& input : inputs) add_part(input.byte_size(), skew(input.dtype()));
    for (const TensorType& output : outputs) add_part(byte_size(output), skew(output.dtype));
    add_part(scratch_bytes, 0);
    block_ = allocate_bytes(size_);
    std::memset(data(), kNanBytes, size_);
    for (std::size_t i = 0; i + 1 < parts_.size(); ++i) {
      if (i >= input_count_) {
        std::memset(at(i), std::to_integer<int>(setup.unwritten), parts_[i].size);
      } else if (parts_[i].size > 0) {
        std::memcpy(at(i), inputs[i].data(), parts_[i].size);
      }
    }
  }

  void put_result_over(int input) { parts_[input_count_] = parts_[input]; }

  void run(const Kernel& kernel, const Setup& setup) {
    const std::shared_ptr<void> before = allocate_bytes(size_);
    std::memcpy(before.get(), data(), size_);
    setup.gpu == nullptr ? run_on_cpu(kernel, setup) : run_on_gpu(kernel, setup);
    require_intact(static_cast<std::byte*>(before.get()));
  }

  Tensor output(std::size_t index, const TensorType& type) const {
    return Tensor::borrow(type.dtype, type.shape, at(input_count_ + index), block_);
  }

 private:
  std::byte* data() const { return static_cast<std::byte*>(block_.get()); }
  std::byte* at(std::size_t part) const { return data() + parts_[part].offset; }

  void add_part(std::size_t size, std::size_t skew) {
    parts_.push_back({size_ + skew, size});
    size_ += round_up(skew + size, kGuard) + kGuard;
  }

  void launch(const Kernel& kernel, std::byte* base, const Setup& setup) const {
    std::vector<void*> addresses;
    for (const ArenaPart& part : parts_) addresses.push_back(base + part.offset);
    for (const int input : kernel.absorbed) addresses[input] = nullptr;
    const std::span tensors(addresses.begin(), addresses.end() - 1);
    kernel.run({tensors.first(input_count_), tensors.subspan(input_count_), base + parts_.back().offset,
                pool_of(setup.threads), setup.gpu == nullptr ? nullptr : &setup.gpu->stream});
  }

  void run_on_cpu(const Kernel& kernel, const Setup& setup) const {
    runtime::ArenaGuard guard(data(), size_);
    guard.open_only(parts_);
    launch(kernel, data(), setup);
  }

  void run_on_gpu(const Kernel& kernel, const Setup& setup) const {
    auto& [accelerator, stream] = *setup.gpu;
    const std::shared_ptr<void> copy = accelerator.allocate(size_);
    stream.upload(copy.get(), data(), size_, pool_of(1));
    launch(kernel, static_cast<std::byte*>(copy.get()), setup);
    stream.download(data(), copy.get(), size_, pool_of(1));
    const std::optional<kernels::gpu::Fault> fault = stream.take_fault();
    if (!fault) return;
    if (fault->kind == kernels::gpu::Fault::kIndex) kernels::fail_on_index(fault->index, fault->extent);
    kernels::fail_on_division();
  }

  void require_intact(std::byte* before) const {
    for (const auto [offset, size] : std::span(parts_).subspan(input_count_)) {
      std::memcpy(before + offset, data() + offset, size);
    }
    if (std::memcmp(before, data(), size_) == 0) return;
    const std::size_t changed = std::mismatch(before, before + size_, data()).first - before;
    std::size_t part = 0;  // the nearest
    while (part + 1 < parts_.size() && changed > parts_[part].offset + parts_[part].size + kGuard / 2) ++part;
    FAIL("the kernel wrote to byte " << data() + changed - at(part) << " of " << name_of(part) << ", which has "
                                     << parts_[part].size << " bytes");
  }

  std::string name_of(std::size_t part) const {
    if (part + 1 == parts_.size()) return "its scratch";
    return part < input_count_ ? text("input {}", part) : text("output {}", part - input_count_);
  }

  std::size_t input_count_;
  std::vector<ArenaPart> parts_;
  std::size_t size_ = kGuard;
  std::shared_ptr<void> block_;
};

}  // namespace

Node::Node(const Case& test) : Node(test, filled_inputs(test)) {}

Node::Node(const Case& test, Tensors inputs) : primitive_(test.primitive), inputs_(std::move(inputs)) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    input_types_.push_back(inputs_[i].type());
    constants_.push_back(test.inputs[i].is_constant ? constant_in_file(inputs_[i]) : nullptr);
  }
  output_types_ = primitive_.infer(input_types_);
  if (std::ranges::none_of(output_types_, byte_size)) FAIL("no kernel is made for a node whose outputs are all empty");
}

kernels::Request Node::request(const Setup& setup) {
  static kernels::RandomState random(kernels::RandomState::Seeded::kRestart);
  return {input_types_,
          output_types_,
          setup.threads,
          &constants_,
          &weights_,
          &random,
          setup.gpu == nullptr ? nullptr : &setup.gpu->accelerator};
}

Result Node::run(const Kernel& kernel, const Setup& setup) const {
  const Result result = run_once(kernel, setup, -1);
  for (const int input : kernel.overwritable) check_result(run_once(kernel, setup, input), result, 0);
  return result;
}

Result Node::run_plain(const Setup& setup) {
  return run(kernels::cpu::plain_kernels().make(primitive_, request(setup)), setup);
}

Result Node::run_once(const Kernel& kernel, const Setup& setup, int overwritten) const {
  Result result{kernel.name};
  if (setup.threads > 1) result.source += text(" on {} threads", setup.threads);
  Operands operands(inputs_, output_types_, kernel.scratch_bytes, setup);
  if (overwritten >= 0) {
    result.source += text(" over input {}", overwritten);
    operands.put_result_over(overwritten);
  }
  INFO("kernel: " << result.source);
  try {
    operands.run(kernel, setup);
    for (const TensorType& type : output_types_) result.outputs.push_back(operands.output(result.outputs.size(), type));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidArgument) throw;
    result.error = error.what();
  }
  return result;
}

}  // namespace flatrun::test
