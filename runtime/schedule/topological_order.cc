#include "runtime/schedule/topological_order.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;
using ops::Control;

constexpr int kTopLevel = -1;
constexpr int kDeepestNesting = 64;

// For each task, the tasks that must come before it.
using Dependencies = std::vector<std::vector<int>>;

class Ordering {
 public:
  Ordering(const BoundGraph& graph, Schedule& schedule)
      : graph_(graph), schedule_(schedule), tasks_(std::move(schedule.tasks)) {}

  void apply() && {
    add_loop_markers();
    const Dependencies dependencies = find_dependencies();
    frames_.assign(tasks_.size(), kTopLevel);
    for (const int task : sorted(dependencies)) assign_frame(task);
    for (const TensorId tensor : schedule_.wanted) {
      require(frame_of_value(tensor) == kTopLevel && !is_made_by(tensor, Control::kNextIteration),
              "'{}' is inside a loop, where it has a value for each iteration; ask for a result of the loop",
              graph_.source().variable(tensor).name);
    }
    group_by_frame(lifted(dependencies));
    schedule_.tasks.clear();
    emit(kTopLevel);
  }

 private:
  struct Frame {
    int begin;  // the task that stands for the whole loop in the frame around it
    int parent = kTopLevel;
    int depth = 1;
  };

  std::string label(int task) const {
    const graph::NodeId node = tasks_[task].node;
    return node == kNone ? "a loop or a control dependency" : graph_.source().node(node).label();
  }

  int depth(int frame) const { return frame == kTopLevel ? 0 : loops_[frame].depth; }
  int producer(TensorId tensor) const { return tensor == kNone ? kNone : producers_[tensor]; }
  bool is_made_by(TensorId tensor, Control control) const {
    return producer(tensor) != kNone && tasks_[producer(tensor)].control == control;
  }

  std::string frame_name(graph::NodeId enter) const { return graph_.op(enter)->frame_of(graph_.source().node(enter)); }

  void add_loop_markers() {
    producers_.assign(schedule_.tensor_count(), kNone);
    std::map<std::string, int> frames;
    for (int index = 0, count = static_cast<int>(tasks_.size()); index < count; ++index) {
      for (const TensorId output : tasks_[index].outputs) {
        if (output != kNone) producers_[output] = index;
      }
      if (!ops::is_dataflow(tasks_[index].control)) continue;
      require_intact(!tasks_[index].inputs.empty() && !tasks_[index].outputs.empty(), "{} needs an input and an output",
                     label(index));
      if (tasks_[index].control != Control::kEnter) continue;
      const auto [frame, is_new] = frames.emplace(frame_name(tasks_[index].node), loops_.size());
      if (is_new) {
        loops_.push_back({static_cast<int>(tasks_.size())});
        tasks_.push_back({.kind = Task::Kind::kLoopBegin, .loop = frame->second});
      }
      tasks_[index].loop = frame->second;
    }
    schedule_.loops.resize(loops_.size());
  }

  // A loop's body waits for its marker, and that for every `enter`. The edges back to the next iteration do not count.
  Dependencies find_dependencies() const {
    Dependencies dependencies(tasks_.size());
    for (int index = 0; const Task& task : tasks_) {
      for (const TensorIds* tensors : {&task.inputs, &task.awaited}) {
        for (const TensorId tensor : *tensors) {
          const int from = producer(tensor);
          if (from == kNone || (task.control == Control::kMerge && is_made_by(tensor, Control::kNextIteration)))
            continue;
          dependencies[index].push_back(is_made_by(tensor, Control::kEnter) ? loops_[tasks_[from].loop].begin : from);
        }
      }
      if (task.control == Control::kEnter) dependencies[loops_[task.loop].begin].push_back(index);
      ++index;
    }
    return dependencies;
  }

  // Depth first, which keeps a value near its readers, on a stack of its own, as a graph can be a very long chain.
  std::vector<int> sorted(const Dependencies& dependencies) const {
    enum class Mark : std::uint8_t { kNew, kOpen, kDone };
    std::vector<Mark> marks(tasks_.size());
    std::vector<int> order;
    std::vector<std::pair<int, std::size_t>> stack;  // a task, and its next dependency
    const auto visit = [&](int task) {
      if (marks[task] == Mark::kOpen) fail(ErrorKind::kInvalidFile, "the graph has a cycle through {}", label(task));
      if (std::exchange(marks[task], std::max(marks[task], Mark::kOpen)) == Mark::kNew) stack.emplace_back(task, 0);
    };
    for (int root = 0; root < std::ssize(tasks_); ++root) {
      for (visit(root); !stack.empty();) {
        auto& [task, next] = stack.back();
        if (next < dependencies[task].size()) {
          visit(dependencies[task][next++]);
        } else {
          marks[task] = Mark::kDone;
          order.push_back(task);
          stack.pop_back();
        }
      }
    }
    return order;
  }

  int frame_of_value(TensorId tensor) const {
    const int from = producer(tensor);
    if (from == kNone) return kTopLevel;
    if (tasks_[from].control == Control::kEnter) return tasks_[from].loop;
    return tasks_[from].control == Control::kExit ? loops_[frames_[from]].parent : frames_[from];
  }

  // Values of the frames around a loop are visible inside it, so a task belongs to the innermost frame that it reads.
  int inner_frame(int a, int b, int task) const {
    if (depth(a) < depth(b)) std::swap(a, b);
    int around = a;
    while (depth(around) > depth(b)) around = loops_[around].parent;
    require_intact(around == b, "{} reads from two unrelated loops", label(task));
    return a;
  }

  void assign_frame(int index) {
    Task& task = tasks_[index];
    for (const TensorIds* tensors : {&task.inputs, &task.awaited}) {
      for (const TensorId tensor : *tensors) {
        if (task.control == Control::kMerge && is_made_by(tensor, Control::kNextIteration)) {
          task.carries = true;
        } else {
          frames_[index] = inner_frame(frames_[index], frame_of_value(tensor), index);
        }
      }
    }
    const bool needs_loop = task.carries || task.control == Control::kExit;
    require_intact(!needs_loop || frames_[index] != kTopLevel, "{} is outside any loop", label(index));
    if (task.control == Control::kEnter) {
      loops_[task.loop].parent = inner_frame(loops_[task.loop].parent, frames_[index], index);
    } else if (task.kind == Task::Kind::kLoopBegin) {
      frames_[index] = loops_[task.loop].parent;
      loops_[task.loop].depth = depth(frames_[index]) + 1;
      require_supported(loops_[task.loop].depth <= kDeepestNesting, "loops are nested over {} deep", kDeepestNesting);
    }
  }

  // The same dependencies between tasks of one frame, where a loop's marker stands for all that is inside it.
  Dependencies lifted(const Dependencies& dependencies) {
    for (int index = 0; index < std::ssize(tasks_); ++index) {
      // An `enter` or a `next_iteration` goes with its loop, even if it reads only a value from far outside.
      if (tasks_[index].control == Control::kEnter) frames_[index] = loops_[tasks_[index].loop].parent;
      for (const TensorId input : tasks_[index].inputs) {
        if (!is_made_by(input, Control::kNextIteration)) continue;
        int& frame = frames_[producer(input)];
        require_intact(tasks_[index].carries && inner_frame(frame, frames_[index], index) == frames_[index],
                       "{} reads a next_iteration, which only a merge of the same loop may", label(index));
        frame = frames_[index];
      }
    }
    Dependencies result(tasks_.size());
    for (int index = 0; index < std::ssize(tasks_); ++index) {
      for (int from : dependencies[index]) {
        int to = index;
        while (frames_[from] != frames_[to]) {
          int& deeper = depth(frames_[from]) > depth(frames_[to]) ? from : to;
          deeper = loops_[frames_[deeper]].begin;
        }
        if (from != to) result[to].push_back(from);
      }
    }
    return result;
  }

  // In waves: all the staged tasks that are ready, then all the others that are, and so on.
  void group_by_frame(const Dependencies& dependencies) {
    std::vector<int> order = sorted(dependencies);
    std::vector<int> waves(tasks_.size());
    for (const int task : order) {
      for (const int from : dependencies[task]) waves[task] = std::max(waves[task], waves[from]);
      const bool wave_is_staged = waves[task] % 2 == 0;
      if (wave_is_staged != (tasks_[task].kind == Task::Kind::kStaged)) ++waves[task];
    }
    std::ranges::stable_sort(order, {}, [&](int task) { return waves[task]; });
    for (const int task : order) members_[frames_[task]].push_back(task);
  }

  void emit(int frame) {
    for (const int index : members_[frame]) {
      const Task& task = tasks_[index];
      if (task.control == Control::kNextIteration) continue;  // the end marker does that
      if (frame != kTopLevel) note_role(task, schedule_.loops[frame]);
      schedule_.tasks.push_back(task);
      if (task.kind != Task::Kind::kLoopBegin) continue;
      Loop& loop = schedule_.loops[task.loop];
      loop.begin = schedule_.tasks.size() - 1;
      emit(task.loop);
      loop.end = schedule_.tasks.size();
      Task end{.kind = Task::Kind::kLoopEnd, .inputs = {loop.condition}, .loop = task.loop};
      for (const Loop::Carried& carried : loop.carried) end.inputs.push_back(carried.result);
      schedule_.tasks.push_back(std::move(end));
    }
  }

  void note_role(const Task& task, Loop& loop) const {
    if (task.control == Control::kLoopCondition) loop.condition = task.outputs[0];
    if (task.control == Control::kExit) loop.exits.push_back(task.outputs[0]);
    if (!task.carries) return;
    for (const TensorId input : task.inputs) {
      if (is_made_by(input, Control::kNextIteration))
        loop.carried.push_back({tasks_[producer(input)].inputs[0], input});
      if (is_made_by(input, Control::kEnter)) loop.initial.push_back(input);
    }
  }

  const BoundGraph& graph_;
  Schedule& schedule_;
  std::vector<Task> tasks_;
  std::vector<Frame> loops_;
  std::vector<int> producers_;  // by tensor
  std::vector<int> frames_;     // by task
  std::map<int, std::vector<int>> members_;
};

}  // namespace

void order_tasks(const BoundGraph& graph, Schedule& schedule) { Ordering(graph, schedule).apply(); }

}  // namespace flatrun::runtime
