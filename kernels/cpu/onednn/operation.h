// oneDNN primitives on flatrun's threads and memory.
#pragma once

#include <initializer_list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "graph/base/fork.h"
#include "kernels/cpu/onednn/library.h"
#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::onednn {

using Layout = dnnl::memory::desc;

const dnnl::engine& engine();

Layout strided(const Shape& shape, const Ints& strides);
Layout row_major(const Shape& shape);
// Left to oneDNN to choose.
Layout any_layout(const Shape& shape);

// How many tasks a call should be cut into: one for each thread or, if those would run too long to be interrupted in
// good time, more. `work` counts multiply-adds, or their equivalent in time.
int task_count(double work, int threads);

// oneDNN fixes how it splits work when a primitive is made, from a setting of the calling thread.
class ThreadCountScope {
 public:
  explicit ThreadCountScope(int threads);
  ThreadCountScope(const ThreadCountScope&) = delete;
  ThreadCountScope& operator=(const ThreadCountScope&) = delete;
  ~ThreadCountScope();

 private:
  int outer_ = 0;
};

// For making descriptions and primitives, during which oneDNN holds locks that a forked child would inherit.
struct MakingScope {
  explicit MakingScope(int tasks) : count(tasks) {}

  ForkGuard guard;
  ThreadCountScope count;
};

// What every primitive needs: scratch memory from the caller, and no lower precision whatever the environment says.
dnnl::primitive_attr base_attributes();

// Whether the request is one for oneDNN: all float32, with nothing empty and no extent past its 32-bit indices.
bool suits(const Request& request);

// A primitive that any number of threads can run at once.
class Operation {
 public:
  // `arguments` are DNNL_ARG_ values, in the order in which run() is given their data. The description must have been
  // made for this many tasks.
  Operation(const dnnl::primitive_desc_base& description, std::vector<int> arguments, int tasks);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  // Names oneDNN's implementation, so that a profile shows a fall to a slow "ref" one.
  const std::string& name() const { return name_; }
  std::size_t scratch_bytes() const;

  // Surplus data is ignored.
  void run(std::initializer_list<const void*> data, void* scratch, ThreadPool& threads) const;

 private:
  struct Binding;

  dnnl::primitive primitive_;
  int tasks_;
  std::string name_;
  std::vector<int> arguments_;
  std::vector<Layout> layouts_;
  // A oneDNN memory object holds one address, so each run in flight borrows a set of its own.
  mutable ForkSafeMutex mutex_;
  mutable std::vector<std::unique_ptr<Binding>> idle_;
};

// The operation for a primitive's node. oneDNN compiles code for each shape, so equal nodes share one, and it counts
// toward the bound on cached plans. `attributes` is the primitive's digest.
std::shared_ptr<const Operation> shared_operation(const dnnl::primitive_desc_base& description,
                                                  const std::vector<int>& arguments, int tasks,
                                                  const ops::Digest& attributes, const Request& request);

// Copies from one layout to another: run({from, to}, ...).
std::shared_ptr<const Operation> make_reorder(const Layout& from, const Layout& to, int threads);

}  // namespace flatrun::kernels::cpu::onednn
