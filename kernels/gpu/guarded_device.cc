#include "kernels/gpu/guarded_device.h"

#include <utility>

#include "kernels/gpu/health.h"

namespace flatrun::kernels::gpu {
namespace {

template <class Call>
auto guarded(const Call& call) {
  require_usable();
  try {
    return call();
  } catch (const FatalError& error) {
    note_fatal_error(error.what());
    throw Error(ErrorKind::kDevice, why_unusable());
  }
}

template <class Object>
std::shared_ptr<Object> leaked_in_children(std::shared_ptr<Object> object) {
  const auto* owner = new std::shared_ptr<Object>(std::move(object));
  return {owner->get(), [owner](Object*) {
            if (!is_inherited()) delete owner;
          }};
}

class GuardedQueue final : public Queue {
 public:
  explicit GuardedQueue(std::shared_ptr<Queue> inner) : inner_(leaked_in_children(std::move(inner))) {}

  Queue& inner() const { return *inner_; }

  void copy(void* to, const void* from, std::size_t size) override {
    guarded([&] { inner_->copy(to, from, size); });
  }

  void launch(int kind, const void* job, const Grid& grid, const Operands& operands) override {
    guarded([&] { inner_->launch(kind, job, grid, operands); });
  }

  Recording record(const std::function<void()>& work) override {
    Recording recording = guarded([&] { return inner_->record(work); });
    if (!recording) return {};
    return [replay = leaked_in_children(std::make_shared<Recording>(std::move(recording)))] { guarded(*replay); };
  }

  void wait() override {
    guarded([&] { inner_->wait(); });
  }

 private:
  std::shared_ptr<Queue> inner_;
};

class GuardedDevice final : public Device {
 public:
  explicit GuardedDevice(std::shared_ptr<Device> inner) : inner_(leaked_in_children(std::move(inner))) {}

  std::shared_ptr<void> allocate(std::size_t size) override {
    return leaked_in_children(guarded([&] { return inner_->allocate(size); }));
  }

  std::shared_ptr<void> allocate_pinned(std::size_t size) override {
    return leaked_in_children(guarded([&] { return inner_->allocate_pinned(size); }));
  }

  void copy_now(void* to, const void* from, std::size_t size) override {
    guarded([&] { inner_->copy_now(to, from, size); });
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<GuardedQueue>(guarded([&] { return inner_->make_queue(); }));
  }

  std::optional<Routine> prepare(const Gemm& gemm) override { return routine_for(gemm); }
  std::optional<Routine> prepare(const Convolution& convolution) override { return routine_for(convolution); }
  std::optional<Routine> prepare(const Pooling& pooling) override { return routine_for(pooling); }

 private:
  template <class Description>
  std::optional<Routine> routine_for(const Description& description) {
    std::optional<Routine> prepared = guarded([&] { return inner_->prepare(description); });
    if (!prepared) return std::nullopt;
    const auto routine = leaked_in_children(std::make_shared<Routine>(std::move(*prepared)));
    return Routine{routine->name, routine->workspace_bytes,
                   [routine](Queue& queue, const Operands& operands, void* workspace) {
                     guarded([&] { routine->launch(static_cast<GuardedQueue&>(queue).inner(), operands, workspace); });
                   }};
  }

  std::shared_ptr<Device> inner_;
};

}  // namespace

std::unique_ptr<Device> open_guarded(const std::function<Device*()>& open) {
  return std::make_unique<GuardedDevice>(guarded([&] {
    note_opening();  // first, since even an attempt starts the driver
    return std::shared_ptr<Device>(open());
  }));
}

}  // namespace flatrun::kernels::gpu
