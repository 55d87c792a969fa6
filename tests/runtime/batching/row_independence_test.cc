// Which graphs prove that they treat each row by itself.
#include <algorithm>

#include "graph/formats/flatgraph/codes.h"
#include "graph/tensor/shape.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using Names = std::vector<std::string>;

// A graph of the inputs "x" and "z" that names its own tensors.
class Sketch {
 public:
  Sketch() { builder_.input("x", DType::kFloat32).input("z", DType::kFloat32); }

  std::string constant(const Tensor& value) {
    builder_.constant(next_name(), value);
    return name();
  }

  std::string ints(const Ints& values) { return constant(Tensor::of({std::ssize(values)}, values)); }
  std::string integer(Int value) { return constant(Tensor::of({}, Ints{value})); }

  std::string op(const std::string& kind, const Names& inputs, const OpArguments& arguments = {}) {
    builder_.op(kind, inputs, {next_name()}, arguments);
    return name();
  }

  std::string extent(const std::string& of, Int axis) { return op("size_at", {of}, {.ints = {axis}}); }
  std::string positions(const std::string& of, Int axis) {
    return op("range", {integer(0), extent(of, axis), integer(1)});
  }
  std::string to(DType dtype, const std::string& of) {
    return op("cast", {of}, {.ints = {graph::samediff_code(dtype)}});
  }

  GraphBuilder& builder() { return builder_; }
  Model build() const { return builder_.build({.threads = 1, .optimize = false}); }

  bool proves(const std::string& output, const Shape& shape = {3, 4}) const {
    build().warm_up({{"x", shape}, {"z", shape}}, {output});  // a graph that cannot run would prove nothing either
    return build().treats_rows_alone({{"x", shape}, {"z", shape}}, {output});
  }

 private:
  std::string name() const { return "t" + std::to_string(count_); }
  std::string next_name() {
    ++count_;
    return name();
  }

  GraphBuilder builder_;
  int count_ = 0;
};

TEST_CASE("rows are followed through products, reshapes, transpositions and lookups") {
  Sketch g;
  const std::string weights = g.constant(Random(1).f32({4, 20}));
  const std::string hidden = g.op("tanh", {g.op("matmul", {g.op("add", {"x", "z"}), weights})});
  CHECK(g.proves(g.op("softmax", {hidden}, {.ints = {1}})));
  CHECK(g.proves(hidden, {1, 4}));
  const std::string merged = g.op("softmax", {g.op("reshape", {hidden, g.ints({-1, 5})})}, {.ints = {1}});
  CHECK(g.proves(g.op("reshape", {merged, g.ints({-1, 20})})));
  CHECK_FALSE(g.proves(merged));  // it has four rows for each
  CHECK(g.proves(g.op("reduce_sum", {g.op("transpose", {hidden})}, {.ints = {0}})));
  CHECK(g.proves(g.op("gather", {weights, g.to(DType::kInt64, "x")}, {.ints = {0}})));
  CHECK(g.proves(g.op("gather", {"x", g.positions("x", 0)}, {.ints = {0}})));
  CHECK(g.proves(g.op("divide", {"x", g.to(DType::kFloat32, g.extent("x", 1))})));
  CHECK(g.proves(g.op("broadcast_to", {g.constant(f32({4}, {1, 2, 3, 4})), g.op("shape_of", {"x"})})));
  CHECK(g.proves(g.op("concat", {"x", "z"}, {.ints = {1}}), {3, 0}));
}

TEST_CASE("a graph that mixes rows proves nothing") {
  Sketch g;
  CHECK_FALSE(g.proves(g.op("softmax", {"x"}, {.ints = {0}})));
  CHECK_FALSE(g.proves(g.op("subtract", {"x", g.op("reduce_mean", {"x"}, {.ints = {0}})})));
  CHECK_FALSE(g.proves(g.op("divide", {"x", g.op("reduce_max", {"x"})})));
  CHECK_FALSE(g.proves(g.op("reverse", {"x"}, {.ints = {0}})));
  CHECK_FALSE(g.proves(g.op("transpose", {"x"}), {4, 4}));
  CHECK_FALSE(g.proves(g.op("add", {"x", g.op("transpose", {"z"})}), {4, 4}));
  CHECK_FALSE(g.proves(g.op("reshape", {g.op("transpose", {"x"}), g.ints({-1, 4})})));
  CHECK_FALSE(g.proves(g.op("gather", {"x", g.to(DType::kInt64, "z")}, {.ints = {0}})));
  CHECK_FALSE(g.proves(g.op("gather", {"x", g.op("reverse", {g.positions("x", 0)}, {.ints = {0}})}, {.ints = {0}})));
  const std::string sum = g.op("add", {"x", "z"});
  CHECK_FALSE(g.build().treats_rows_alone({{"x", {3, 4}}, {"z", {1, 4}}}, {sum}));
}

TEST_CASE("an input may be shared by all rows, if none gets a part of its own") {
  Sketch g;
  const auto proves = [&](const std::string& output, const Shape& shared) {
    g.build().warm_up({{"x", {3, 4}}, {"z", shared}}, {output});
    return g.build().treats_rows_alone({{"x", {3, 4}}, {"z", shared}}, {output}, {}, {"z"});
  };
  CHECK(proves(g.op("add", {"x", "z"}), {4}));
  CHECK(proves(g.op("multiply", {"x", g.op("reduce_max", {"z"})}), {3, 4}));
  CHECK(proves(g.op("matmul", {"x", g.op("transpose", {g.op("tanh", {"z"})})}), {3, 4}));
  CHECK_FALSE(proves(g.op("add", {"x", "z"}), {3, 4}));
  CHECK_FALSE(proves(g.op("tanh", {"z"}), {3, 4}));
  CHECK_FALSE(proves(g.op("add", {"x", g.op("gather", {"z", g.positions("x", 0)}, {.ints = {0}})}), {5, 4}));
  CHECK_FALSE(proves(g.op("add", {"x", g.op("multiply", {"z", g.to(DType::kFloat32, g.extent("x", 0))})}), {4}));
}

TEST_CASE("a graph that looks at the number of rows proves nothing") {
  Sketch g;
  CHECK_FALSE(g.proves(g.op("divide", {"x", g.to(DType::kFloat32, g.extent("x", 0))})));
  CHECK_FALSE(g.proves(g.op("add", {"x", g.to(DType::kFloat32, g.positions("x", 0))}), {3}));
  CHECK_FALSE(g.proves(g.op("squeeze", {"x"})));
  for (const Int axis : {0, 1}) {
    const std::string side = "side" + std::to_string(axis);
    const std::string is_long = g.op("greater", {g.extent("x", axis), g.integer(2)});
    g.builder().op("switch", {"x", is_long}, {side + "short", side + "long"});
    CHECK(g.proves(g.op("merge", {g.op("tanh", {side + "short"}), g.op("sigmoid", {side + "long"})})) == (axis == 1));
  }
}

TEST_CASE("random draws, custom ops and branches on data prove nothing") {
  Sketch g;
  CHECK_FALSE(g.proves(g.op("add", {"x", g.op("randomuniform", {g.ints({4})})})));
  g.builder().op("switch", {"x", g.to(DType::kBool, g.op("reduce_max", {"z"}))}, {"no", "yes"});
  CHECK_FALSE(g.proves(g.op("merge", {"no", "yes"})));
  const CustomOp own{.name = "own",
                     .infer = [](const CustomNode&, const std::vector<TensorType>& types) { return types; },
                     .compute = [](const CustomNode&, std::span<const Tensor>, std::span<Tensor>) {}};
  g.builder().op(own, {"x"}, {"made"});
  CHECK_FALSE(g.proves("made"));
}

// One more op on earlier tensors. It need not be valid.
std::string add_random_op(Sketch& g, const NamedTensors& earlier, Random& random) {
  const auto any = [&] { return std::next(earlier.begin(), random.integer(0, std::ssize(earlier) - 1)); };
  const auto& [a, value] = *any();
  const std::string& b = any()->first;
  const Int rank = std::ssize(value.shape());
  const Int axis = random.integer(0, rank - 1);
  const Int small = random.integer(1, 3);
  switch (random.integer(0, 16)) {
    case 0:
      return g.op("add", {a, b});
    case 1:
      return g.op("multiply", {a, g.constant(random.f32(random.shape(random.integer(0, rank), 3)))});
    case 2:
      return g.op("concat", {a, b}, {.ints = {axis}});
    case 3:
      return g.op("softmax", {a}, {.ints = {axis}});
    case 4:
      return g.op("reduce_mean", {a}, {.ints = {axis}, .bools = {random.coin()}});
    case 5:
      return g.op("cumsum", {a}, {.ints = {0, 0, axis}});
    case 6: {
      Ints order = axis_range(0, rank);
      std::swap(order[axis], order[random.integer(0, rank - 1)]);
      return g.op("permute", {a}, {.ints = order});
    }
    case 7:
      return g.op("reshape", {a, g.ints(random.coin() ? Ints{-1, small} : Ints{small, -1})});
    case 8:
      return g.op("reshape", {a, g.op("shape_of", {b})});
    case 9:
      return g.op("reverse", {a}, {.ints = {axis}});
    case 10:
      return g.op("matmul", {a, b}, {.ints = {random.integer(0, 1), random.integer(0, 1)}});
    case 11:
      return g.op("matmul", {a, g.constant(random.f32({value.shape().back(), small}))});
    case 12:
      return g.op("gather", {a, random.coin() ? g.positions(b, 0) : g.ints(Ints(small, 0))}, {.ints = {axis}});
    case 13:
      return g.op("gather", {a, g.to(DType::kInt64, g.op("greater", {b, g.constant(f32({}, {0}))}))}, {.ints = {axis}});
    case 14:
      return g.op("add", {a, g.to(DType::kFloat32, random.coin() ? g.extent(a, axis) : g.positions(b, 0))});
    case 15:
      return g.op("broadcast_to", {a, g.op("shape_of", {b})});
    default:
      return g.op("expand_dims", {a}, {.ints = {axis}});
  }
}

Tensor row_of(const Tensor& tensor, Int row) {
  Shape shape = tensor.shape();
  shape[0] = 1;
  return Tensor::from_strided(tensor.dtype(), shape, row_major_strides(shape),
                              tensor.values<float>().data() + row * element_count(shape));
}

TEST_CASE("wherever a random graph proves it, rows that are joined give what they give alone") {
  int proved = 0;
  int refused = 0;
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    // Small extents often equal the number of rows, and so hide a mix from the shapes.
    const Shape shape = join({random.integer(2, 3)}, random.shape(random.integer(0, 2), 3));
    const NamedTensors inputs{{"x", random.f32(shape)}, {"z", random.f32(shape)}};
    NamedTensors tensors = inputs;
    Sketch g;
    for (int step = 0; step < 12; ++step) {
      const std::string name = add_random_op(g, tensors, random);
      const Model model = g.build();
      Tensor joined;
      try {
        joined = model.run(inputs, {name}).at(name);
      } catch (const Error&) {
        continue;
      }
      if (!joined.shape().empty() && joined.size() <= 500) tensors[name] = joined;
      const bool is_proved = model.treats_rows_alone({{"x", shape}, {"z", shape}}, {name});
      ++(is_proved ? proved : refused);
      for (Int row = 0; is_proved && row < shape[0]; ++row) {
        CAPTURE(step, row);
        REQUIRE(joined.shape().at(0) == shape[0]);
        const NamedTensors alone{{"x", row_of(inputs.at("x"), row)}, {"z", row_of(inputs.at("z"), row)}};
        check_close(row_of(joined, row), model.run(alone, {name}).at(name));
      }
    }
  }
  CHECK(proved > 500);
  CHECK(refused > 500);
}

}  // namespace
}  // namespace flatrun::test
