#include "kernels/cpu/onednn/operation.h"

#include <algorithm>
#include <cmath>
#include <exception>

#include "graph/base/check.h"
#include "kernels/weight_cache.h"

namespace flatrun::kernels::cpu::onednn {
namespace {

constexpr auto kFloat32 = dnnl::memory::data_type::f32;

class PoolAdapter : public dnnl::threadpool_interop::threadpool_iface {
 public:
  int get_num_threads() const override { return tasks; }
  bool get_in_parallel() const override { return ThreadPool::in_task(); }
  std::uint64_t get_flags() const override { return 0; }
  void wait() override {}
  // No exception may pass through oneDNN, so one is kept, and the rest of the call does nothing.
  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    try {
      if (!failure) pool->run(count, [&](Int index) { task(static_cast<int>(index), count); });
    } catch (...) {
      failure = std::current_exception();
    }
  }

  ThreadPool* pool = nullptr;
  int tasks = 1;
  std::exception_ptr failure;
};

}  // namespace

const dnnl::engine& engine() {
  const ForkGuard guard;
  // Never destroyed, so that a model in a static variable may outlive it.
  static const auto* const cpu = [] {
    // Plans keep the primitives that they need. oneDNN's own cache would keep 1,024 more, which is hundreds of MB.
    constexpr int kMostCached = 16;
    dnnl_set_primitive_cache_capacity(kMostCached);
    return new dnnl::engine(dnnl::engine::kind::cpu, 0);
  }();
  return *cpu;
}

Layout strided(const Shape& shape, const Ints& strides) { return {shape, kFloat32, strides}; }

Layout row_major(const Shape& shape) { return strided(shape, row_major_strides(shape)); }

Layout any_layout(const Shape& shape) { return {shape, kFloat32, dnnl::memory::format_tag::any}; }

int task_count(double work, int threads) {
  constexpr double kWorkPerTask = 1.5e9;  // about 40 ms with AVX2
  constexpr double kMostTasks = 1 << 14;  // each may have scratch memory of its own
  return threads * static_cast<int>(std::max(1.0, std::ceil(std::min(work / kWorkPerTask, kMostTasks) / threads)));
}

ThreadCountScope::ThreadCountScope(int threads) {
  dnnl_threadpool_interop_get_max_concurrency(&outer_);
  dnnl_threadpool_interop_set_max_concurrency(threads);
}

ThreadCountScope::~ThreadCountScope() { dnnl_threadpool_interop_set_max_concurrency(outer_); }

dnnl::primitive_attr base_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

bool suits(const Request& request) {
  const auto fits = [](const TensorType& type) {
    return type.dtype == DType::kFloat32 && type.shape.size() <= DNNL_MAX_NDIMS &&
           std::ranges::all_of(type.shape, [](Int extent) { return extent > 0 && extent <= INT32_MAX; });
  };
  return std::ranges::all_of(request.inputs, fits) && fits(request.result());
}

struct Operation::Binding {
  explicit Binding(const Operation& operation) : stream(dnnl::threadpool_interop::make_stream(engine(), &adapter)) {
    for (std::size_t i = 0; i < operation.layouts_.size(); ++i) {
      memories.emplace_back(operation.layouts_[i], engine(), nullptr);
      arguments.push_back({operation.arguments_[i], memories.back().get()});
    }
  }

  PoolAdapter adapter;
  dnnl::stream stream;
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> arguments;
};

Operation::Operation(const dnnl::primitive_desc_base& description, std::vector<int> arguments, int tasks)
    : tasks_(tasks), name_(text("onednn:{}", description.impl_info_str())), arguments_(std::move(arguments)) {
  const MakingScope scope(tasks);
  primitive_ = dnnl::primitive(description.get());
  arguments_.push_back(DNNL_ARG_SCRATCHPAD);
  for (const int argument : arguments_) layouts_.push_back(description.query_md(dnnl::query::exec_arg_md, argument));
}

Operation::~Operation() = default;

std::size_t Operation::scratch_bytes() const { return layouts_.back().get_size(); }

void Operation::run(std::initializer_list<const void*> data, void* scratch, ThreadPool& threads) const {
  std::unique_ptr<Binding> binding;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    binding = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!binding) binding = std::make_unique<Binding>(*this);

  binding->adapter.pool = &threads;
  binding->adapter.tasks = tasks_;
  for (std::size_t i = 0; i + 1 < arguments_.size(); ++i) {
    binding->memories[i].set_data_handle(const_cast<void*>(std::data(data)[i]));
  }
  binding->memories.back().set_data_handle(scratch);
  const ThreadCountScope scope(tasks_);
  // The C call takes the arguments as an array; the C++ one would build a map.
  dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive_.get(), binding->stream.get(),
                                                 static_cast<int>(arguments_.size()), binding->arguments.data()),
                          "oneDNN could not run a primitive");
  if (binding->adapter.failure) std::rethrow_exception(binding->adapter.failure);

  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(binding));
}

std::shared_ptr<const Operation> shared_operation(const dnnl::primitive_desc_base& description,
                                                  const std::vector<int>& arguments, int tasks,
                                                  const ops::Digest& attributes, const Request& request) {
  constexpr std::size_t kUsualBytes = std::size_t{512} << 10;  // of code and tables, as measured for matmul
  const auto make = [&] { return std::make_shared<const Operation>(description, arguments, tasks); };
  if (request.weights == nullptr) return make();
  const bool has_weights = request.inputs.size() > 1 && request.constant(1) != nullptr;
  const ops::Digest key = ops::digest_of(std::string_view("onednn"), attributes, request.inputs, tasks, has_weights);
  return std::static_pointer_cast<const Operation>(request.weights->find_or_make(key, kUsualBytes, make));
}

std::shared_ptr<const Operation> make_reorder(const Layout& from, const Layout& to, int threads) {
  const MakingScope scope(threads);
  return std::make_shared<Operation>(dnnl::reorder::primitive_desc(engine(), from, engine(), to, base_attributes()),
                                     std::vector{DNNL_ARG_FROM, DNNL_ARG_TO}, threads);
}

}  // namespace flatrun::kernels::cpu::onednn
