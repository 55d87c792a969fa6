#include <catch2/generators/catch_generators.hpp>

#include "graph/formats/flatgraph/writer.h"
#include "graph/formats/model_file.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using Names = std::vector<std::string>;
constexpr DType kFloat = DType::kFloat32;

// Writes the nodes around a loop. Variable v of loop f is "f/v" in the condition, "f/v/body" in the body and
// "f/v/out" afterwards; `condition` must make "f/holds", and the body gives its results to end().
class While {
 public:
  While(GraphBuilder& graph, int frame, const std::map<std::string, std::string>& initial,
        const std::function<void()>& condition)
      : graph_(graph), prefix_(std::to_string(frame) + "/") {
    for (const auto& [variable, start] : initial) {
      const std::string v = prefix_ + variable;
      graph.op("enter", {start}, {v + "/start"}, {.ints = {frame}}).op("merge", {v + "/start", v + "/next"}, {v});
    }
    condition();
    graph.op("loop_cond", {prefix_ + "holds"}, {prefix_ + "go"});
    for (const auto& [variable, start] : initial) {
      const std::string v = prefix_ + variable;
      graph.op("switch", {v, prefix_ + "go"}, {v + "/done", v + "/body"}).op("exit", {v + "/done"}, {v + "/out"});
    }
  }

  void end(const std::map<std::string, std::string>& results) const {
    for (const auto& [variable, result] : results)
      graph_.op("next_iteration", {result}, {prefix_ + variable + "/next"});
  }

 private:
  GraphBuilder& graph_;
  std::string prefix_;
};

GraphBuilder with_numbers() {
  GraphBuilder graph;
  graph.input("n", DType::kInt32).constant("zero", i32({}, {0})).constant("one", i32({}, {1}));
  return graph;
}

// A loop of n iterations that counts in "1/i" and also carries these variables. The caller ends it, with "i+1" for i.
While counted_loop(GraphBuilder& graph, std::map<std::string, std::string> initial) {
  initial["i"] = "zero";
  While loop(graph, 1, initial, [&] { graph.op("less", {"1/i", "n"}, {"1/holds"}); });
  graph.op("add", {"1/i/body", "one"}, {"i+1"});
  return loop;
}

Tensor result(const Model& model, const std::string& name, double n) {
  const NamedTensors inputs{{"n", i32({}, {n})}};
  leave_seed(model, inputs);
  return model.run(inputs, {name}).at(name);
}

// The model again, with control dependencies from the named nodes or constants on other nodes.
Model with_control_edges(const GraphBuilder& builder, const std::map<std::string, Names>& after) {
  const std::string path = scratch_path("edges.fb");
  builder.build().save(path);
  const graph::Graph plain = graph::read_model(path);
  graph::Graph edged;
  for (graph::Variable variable : plain.variables()) {
    if (variable.value && after.contains(variable.name)) variable.after_nodes = after.at(variable.name);
    edged.add(variable);
  }
  for (graph::Node node : plain.nodes()) {
    if (after.contains(node.name)) node.after_nodes = after.at(node.name);
    edged.add(node);
  }
  graph::write_flatgraph(edged, path);
  return Model::load(path);
}

}  // namespace

TEST_CASE("only the branch that is taken runs") {
  GraphBuilder graph = with_numbers();
  graph.constant("twelve", i32({}, {12})).op("switch", {"n", "n"}, {"if zero", "otherwise"});
  graph.op("divide", {"twelve", "otherwise"}, {"quotient"}).op("subtract", {"if zero", "one"}, {"fallback"});
  const Model model = graph.op("merge", {"fallback", "quotient"}, {"y"}).build({.optimize = GENERATE(true, false)});
  for (int turn = 0; turn < 2; ++turn) {
    check_equal(result(model, "y", 4), i32({}, {3}));
    check_equal(result(model, "y", 0), i32({}, {-1}));
  }
  check_error([&] { result(model, "quotient", 0); }, "branch that was not taken");
  check_error([&] { model.run({{"n", i32({2}, {1, 0})}}, {"y"}); }, "the predicate must be a single value");
}

TEST_CASE("loop variables move on together, for any number of iterations, also after saving") {
  GraphBuilder graph = with_numbers();
  const While loop = counted_loop(graph, {{"a", "zero"}, {"b", "one"}});
  graph.op("add", {"1/a/body", "1/b/body"}, {"a+b"});
  loop.end({{"i", "i+1"}, {"a", "1/b/body"}, {"b", "a+b"}});
  graph.build().save(scratch_path("fibonacci.fb"));
  const Model model = Model::load(scratch_path("fibonacci.fb"), {.optimize = GENERATE(true, false)});
  for (const auto& [n, expected] : {std::pair(10, 55), {0, 0}, {1, 1}, {20, 6765}}) {
    check_equal(result(model, "1/a/out", n), i32({}, {static_cast<double>(expected)}));
  }
  check_error([&] { result(model, "a+b", 3); }, "inside a loop");
}

TEST_CASE("an inner loop starts afresh in each iteration of the outer one") {
  GraphBuilder graph = with_numbers();
  const While outer = counted_loop(graph, {{"sum", "zero"}});
  const While inner(graph, 2, {{"j", "zero"}, {"sum", "1/sum/body"}},
                    [&] { graph.op("less", {"2/j", "i+1"}, {"2/holds"}); });
  graph.op("add", {"2/j/body", "one"}, {"j+1"}).op("add", {"2/sum/body", "j+1"}, {"grown"});
  inner.end({{"j", "j+1"}, {"sum", "grown"}});
  outer.end({{"i", "i+1"}, {"sum", "2/sum/out"}});
  check_equal(result(graph.build(), "1/sum/out", 4), i32({}, {1 + 3 + 6 + 10}));
}

TEST_CASE("a loop may branch, grow a tensor, and take a value from outside") {
  GraphBuilder graph = with_numbers();
  graph.constant("none", i32({0}, {})).constant("two", i32({}, {2})).op("add", {"n", "n"}, {"outside"});
  const While loop = counted_loop(graph, {{"all", "none"}, {"last", "zero"}});
  graph.op("floormod", {"1/i/body", "two"}, {"odd"}).op("switch", {"1/i/body", "odd"}, {"even i", "odd i"});
  graph.op("subtract", {"zero", "odd i"}, {"negated"}).op("merge", {"even i", "negated"}, {"item"});
  graph.op("concat", {"1/all/body", "item"}, {"longer"}, {.ints = {0}});
  loop.end({{"i", "i+1"}, {"all", "longer"}, {"last", "outside"}});
  const Model model = graph.build();
  check_equal(result(model, "1/all/out", 5), i32({5}, {0, -1, 2, -3, 4}));
  check_equal(result(model, "1/last/out", 5), i32({}, {10}));
  check_equal(result(model, "1/last/out", 0), i32({}, {0}));
}

TEST_CASE("a loop on a branch that is not taken does not run") {
  GraphBuilder graph = with_numbers();
  graph.op("switch", {"one", "n"}, {"skip", "start"});
  const While loop(graph, 1, {{"x", "start"}}, [&] { graph.op("less", {"1/x", "n"}, {"1/holds"}); });
  graph.op("add", {"1/x/body", "1/x/body"}, {"doubled"});
  loop.end({{"x", "doubled"}});
  const Model model = graph.op("merge", {"skip", "1/x/out"}, {"y"}).build();
  check_equal(result(model, "y", 100), i32({}, {128}));
  check_equal(result(model, "y", 0), i32({}, {1}));
}

TEST_CASE("a timeout ends an endless loop") {
  GraphBuilder graph = with_numbers();
  const While loop(graph, 1, {{"x", "n"}}, [&] { graph.op("equals", {"1/x", "1/x"}, {"1/holds"}); });
  loop.end({{"x", "1/x/body"}});
  const RunOptions brief{.timeout = std::chrono::milliseconds(20)};
  check_error([&] { graph.build().run({{"n", i32({}, {1})}}, {}, brief); }, "timeout", ErrorKind::kTimeout);
}

TEST_CASE("malformed control flow is refused") {
  GraphBuilder stray = with_numbers();
  stray.op("exit", {"n"}, {"y"});
  check_error([&] { result(stray.build(), "y", 1); }, "outside any loop", ErrorKind::kInvalidFile);

  GraphBuilder open = with_numbers();
  open.op("merge", {"n", "later"}, {"y"});
  check_error([&] { open.build(); }, "no op makes 'later'");
  open.op("add", {"y", "one"}, {"later"});
  check_error([&] { result(open.build(), "y", 1); }, "cycle", ErrorKind::kInvalidFile);
}

TEST_CASE("a constant that waits for a branch is dead without it") {
  GraphBuilder graph = with_numbers();
  graph.op("switch", {"n", "n"}, {"no", "yes"}).op("identity", {"no"}, {"if no"}).op("identity", {"yes"}, {"if yes"});
  graph.op("merge", {"zero", "one"}, {"y"});
  const Model model = with_control_edges(graph, {{"zero", {"if no"}}, {"one", {"if yes"}}});
  check_equal(result(model, "y", 0), i32({}, {0}));
  check_equal(result(model, "y", 9), i32({}, {1}));
}

TEST_CASE("an assertion that a node waits for runs, and shows its message") {
  GraphBuilder graph = with_numbers();
  graph.constant("words", Tensor::of<std::string>({}, {"n is not positive:"})).op("less", {"zero", "n"}, {"positive"});
  graph.op("Assert", {"positive", "words", "n"}, {"check"}).op("noop", {}, {"checks"}).op("add", {"n", "one"}, {"y"});
  const Model model = with_control_edges(graph, {{"y", {"checks"}}, {"checks", {"check"}}});
  check_equal(result(model, "y", 2), i32({}, {3}));
  check_error([&] { result(model, "y", -7); }, "the assertion failed: n is not positive: [-7]");
  check_equal(result(model, "y", 3), i32({}, {4}));
}

TEST_CASE("a loop reads one list and fills another") {
  GraphBuilder graph = with_numbers();
  graph.constant("rows", f32({3, 2}, {1, 2, 3, 4, 5, 6}))
      .constant("order", i32({3}, {2, 1, 0}))
      .constant("all", i32({1}, {-1}));
  graph.op("create_list", {"n"}, {"in", "in flow"}).op("scatter_list", {"in", "order", "rows", "in flow"}, {"filled"});
  graph.op("create_list", {"n"}, {"out", "out flow"});
  const While loop = counted_loop(graph, {{"flow", "out flow"}});
  graph.op("read_list", {"in", "1/i/body", "filled"}, {"row"}).op("add", {"row", "row"}, {"doubled"});
  graph.op("identity", {"out"}, {"handle"})
      .op("write_list", {"handle", "1/i/body", "doubled", "1/flow/body"}, {"written"});
  loop.end({{"i", "i+1"}, {"flow", "written"}});
  graph.op("gather_list", {"out", "all", "1/flow/out"}, {"stacked"})
      .op("stack_list", {"out", "1/flow/out"}, {"joined"});
  const Model model = graph.op("size_list", {"out", "1/flow/out"}, {"size"}).build();
  check_equal(result(model, "stacked", 3), f32({3, 2}, {10, 12, 6, 8, 2, 4}));
  check_equal(result(model, "joined", 2), f32({4}, {10, 12, 6, 8}));
  check_equal(result(model, "size", 1), i32({}, {1}));
  check_equal(result(model, "stacked", 0), f32({0}, {}));
  check_error([&] { result(model, "stacked", 4); },
              "node 'row' (read_list): element 3 of the list has not been written");
}

TEST_CASE("a tensor is split into a list by lengths that must fit") {
  GraphBuilder graph = with_numbers();
  graph.input("lengths", DType::kInt32)
      .constant("x", counting(kFloat, {3, 2}))
      .op("create_list", {"one"}, {"list", "flow"});
  graph.op("split_list", {"list", "x", "lengths", "flow"}, {"split"}).op("read_list", {"list", "one", "split"}, {"y"});
  const Model model = graph.op("size_list", {"x", "flow"}, {"wrong"}).build();
  check_equal(model.run({{"lengths", i32({2}, {1, 2})}}, {"y"}).at("y"), f32({2, 2}, {2, 3, 4, 5}));
  check_error([&] { model.run({{"lengths", i32({2}, {2, 2})}}, {"y"}); }, "do not fit");
  check_error([&] { model.run({}, {"wrong"}); }, "must be a list");
}

TEST_CASE("a new list is made by unstacking, scattering or splitting a tensor") {
  GraphBuilder graph = with_numbers();
  graph.constant("x", counting(kFloat, {2, 3})).constant("order", i32({2}, {1, 0})).constant("ones", i32({2}, {1, 1}));
  graph.op("unstack_list", {"x"}, {"columns"}, {.ints = {1}}).op("scatter_list", {"order", "x"}, {"swapped"});
  graph.op("split_list", {"x", "ones"}, {"rows"}).op("unstack_list", {"x"}, {"no axis"});
  graph.op("pick_list", {"columns"}, {"by arguments"}, {.ints = {2, 0, 2}});
  graph.op("pick_list", {"columns", "order"}, {"by input"}).op("pick_list", {"columns"}, {"by nothing"});
  graph.op("stack_list", {"swapped"}, {"stacked"}).op("read_list", {"rows", "zero"}, {"row"}, {.ints = {1}});
  const Model model = graph.build();
  check_equal(result(model, "by arguments", 0), f32({3, 2}, {2, 5, 0, 3, 2, 5}));
  check_equal(result(model, "by input", 0), f32({2, 2}, {1, 4, 0, 3}));
  check_equal(result(model, "stacked", 0), f32({2, 3}, {3, 4, 5, 0, 1, 2}));
  check_equal(result(model, "row", 0), f32({3}, {3, 4, 5}));
  check_error([&] { result(model, "by nothing", 0); }, "no index is given");
  check_error([&] { result(model, "no axis", 0); }, "expected the axis");
}

TEST_CASE("writing to the clone of a list leaves the list as it was") {
  GraphBuilder graph = with_numbers();
  graph.constant("x", i32({2}, {7, 8})).op("create_list", {"one"}, {"list", "flow"});
  graph.op("unstack_list", {"list", "x", "flow"}, {"filled"}, {.ints = {0}});
  graph.op("clone_list", {"list", "filled"}, {"clone"}).op("write_list", {"clone", "n", "one"}, {"written"});
  graph.op("pick_list", {"list", "written"}, {"kept"}, {.ints = {0, 1}});
  const Model model = graph.op("pick_list", {"clone", "written"}, {"changed"}, {.ints = {0, 1}}).build();
  check_equal(result(model, "kept", 9), i32({2}, {7, 8}));
  check_equal(result(model, "changed", 9), i32({2}, {7, 9}));
}

TEST_CASE("a list may be written at any index, and its size counts what was written") {
  GraphBuilder graph = with_numbers();
  graph.op("create_list", {"one"}, {"list", "flow"}).op("write_list", {"list", "n", "one", "flow"}, {"written"});
  graph.op("read_list", {"list", "n", "written"}, {"y"}).op("size_list", {"list", "written"}, {"size"});
  const Model model = graph.op("stack_list", {"list", "written"}, {"all"}).build({.memory_limit = 1 << 20});
  check_equal(result(model, "y", 2e9), i32({}, {1}));
  check_equal(result(model, "size", 2e9), i32({}, {1}));
  check_equal(result(model, "all", 0), i32({1}, {1}));
  check_error([&] { result(model, "all", 1); }, "element 0 of the list has not been written");
}

}  // namespace flatrun::test
