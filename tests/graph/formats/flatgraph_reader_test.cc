#include <algorithm>
#include <bit>
#include <optional>

#include "graph/formats/flatgraph/codes.h"
#include "graph/graph.h"
#include "schema/flatgraph_generated.h"
#include "tests/support/files.h"

namespace flatrun::test {
namespace {

using flatbuffers::Offset;
using graph::OpFamily;
using schema::ElementType;
using schema::Role;
using namespace std::string_literals;

template <class T>
std::string encode(const std::vector<T>& values, std::endian order = std::endian::big) {
  std::string all;
  for (const T value : values) {
    std::string bytes(reinterpret_cast<const char*>(&value), sizeof value);
    if (order == std::endian::big) std::ranges::reverse(bytes);
    all += bytes;
  }
  return all;
}

struct Array {
  Ints layout;  // rank, extents, strides, bits, 1, order
  std::string bytes;
  ElementType type = ElementType::Float32;
  schema::ByteOrder order = schema::ByteOrder::Big;
};

const Array matrix{{2, 2, 3, 3, 1, 8192, 1, 'c'}, encode<float>({1, 2, 3, 4, 5, 6})};

struct Op {
  int id;
  std::string result;  // empty: no variable, as libnd4j's C++ API writes it
  std::string name;
  std::vector<int> inputs;
  OpFamily family = OpFamily::kNamed;
  Int number = 0;
  std::optional<Array> scalar;
  std::vector<int> axes;
};

// Writes as SameDiff does, and shares no code with flatrun's writer.
class File {
 public:
  File& variable(int id, const std::string& name, Role role, ElementType type = ElementType::Float32,
                 Offset<schema::FlatArray> value = 0) {
    variables_.push_back(schema::CreateFlatVariableDirect(builder_, schema::CreateTensorKey(builder_, id), name.c_str(),
                                                          type, nullptr, value, -1, role));
    return *this;
  }

  File& constant(int id, const std::string& name, const Array& value, std::optional<ElementType> type = std::nullopt) {
    return variable(id, name, Role::Constant, type.value_or(value.type), array(value));
  }

  File& op(const Op& op) {
    if (!op.result.empty()) variable(op.id, op.result, Role::Computed);
    std::vector<Offset<schema::TensorKey>> keys;
    for (const int id : op.inputs) keys.push_back(schema::CreateTensorKey(builder_, id));
    const auto inputs = builder_.CreateVector(keys);
    const auto node_name = builder_.CreateString("node" + std::to_string(op.id));
    const auto op_name = op.name.empty() ? 0 : builder_.CreateString(op.name);
    const auto scalar = op.scalar ? array(*op.scalar) : 0;
    const auto axes = builder_.CreateVector(op.axes);
    schema::FlatNodeBuilder node(builder_);
    node.add_id(op.id);
    node.add_name(node_name);
    node.add_op(op_name);
    node.add_family(static_cast<std::int8_t>(op.family));
    node.add_number(op.number);
    node.add_inputs(inputs);
    node.add_scalar(scalar);
    node.add_axes(axes);
    nodes_.push_back(node.Finish());
    return *this;
  }

  // In 2018 the slot of today's value held a device number.
  File& variable_of_2018() {
    const auto start = builder_.StartTable();
    builder_.AddElement<int>(schema::FlatVariable::VT_VALUE, -1, 0);
    variables_.emplace_back(builder_.EndTable(start));
    return *this;
  }

  File& format_version(std::uint32_t version) {
    extension_ = schema::CreateExtension(builder_, version);
    return *this;
  }

  std::string bytes() {
    builder_.Finish(schema::CreateFlatGraphDirect(builder_, 0, &variables_, &nodes_, nullptr, 0, nullptr, nullptr,
                                                  nullptr, nullptr, extension_));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

  Model load() { return Model::load(write_file("model.fb", bytes())); }

 private:
  Offset<schema::FlatArray> array(const Array& value) {
    const std::vector<std::uint8_t> data(value.bytes.begin(), value.bytes.end());
    return schema::CreateFlatArrayDirect(builder_, &value.layout, data.empty() ? nullptr : &data, value.type,
                                         value.order);
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<schema::FlatVariable>> variables_;
  std::vector<Offset<schema::FlatNode>> nodes_;
  Offset<schema::Extension> extension_;
};

Tensor value_of(const Array& array, std::optional<ElementType> declared = std::nullopt) {
  return File().constant(1, "c", array, declared).load().run({}, {"c"}).at("c");
}

void check_invalid(File& file, const std::string& words, ErrorKind kind = ErrorKind::kInvalidFile) {
  check_error([&] { file.load().run({}); }, words, kind);
}

}  // namespace

TEST_CASE("arrays are read in either byte order") {
  const Ints pair{1, 2, 1, 0, 1, 'c'};
  for (const auto order : {schema::ByteOrder::Little, schema::ByteOrder::Big}) {
    const std::endian endian = order == schema::ByteOrder::Big ? std::endian::big : std::endian::little;
    check_equal(value_of({pair, encode<float>({1.5, -2}, endian), ElementType::Float32, order}), f32({2}, {1.5, -2}));
    check_equal(value_of({pair, encode<Int>({258, -2}, endian), ElementType::Int64, order}), i64({2}, {258, -2}));
    check_equal(value_of({pair, encode<std::uint16_t>({0x3C00, 0xC000}, endian), ElementType::Float16, order}),
                tensor(DType::kFloat16, {2}, {1, -2}));
    check_equal(value_of({pair, "\0\7"s, ElementType::Bool, order}), bools({2}, {0, 1}));
  }
}

TEST_CASE("strides are applied, except on axes of extent 1") {
  check_equal(value_of({{2, 2, 3, 1, 2, 8192, 1, 'f'}, matrix.bytes}), f32({2, 3}, {1, 3, 5, 2, 4, 6}));
  check_equal(value_of({{2, 1, 6, -77, 1, 8192, 1, 'c'}, matrix.bytes}), f32({1, 6}, {1, 2, 3, 4, 5, 6}));
}

TEST_CASE("an empty array of rank 0 is a vector, with the dtype of its variable") {
  check_equal(value_of({{0, 8, 1, 'c'}, "", ElementType::Float64}, ElementType::Int32), i32({0}, {}));
  check_equal(value_of({{2, 0, 3, 0, 0, 8, 1, 'c'}, ""}), f32({0, 3}, {}));
  check_equal(value_of({{0, 8192, 1, 'c'}, encode<float>({7})}), f32({}, {7}));
}

TEST_CASE("strings are read in both layouts") {
  const Ints three{1, 3, 1, 1 << 20, 1, 'c'};
  const Tensor expected = Tensor::of<std::string>({3}, {"ab", "", "c"});
  check_equal(value_of({three, encode<Int>({0, 2, 2, 3}, std::endian::little) + "abc", ElementType::Utf8}), expected);
  check_equal(value_of({three, encode<Int>({3, 0, 2, 2, 3}) + "abc", ElementType::Utf8}), expected);
  check_invalid(File().constant(1, "c", {three, encode<Int>({3, 0, 2, 2, 4}) + "abc", ElementType::Utf8}), "offsets");
}

TEST_CASE("a malformed array is refused with its name") {
  const auto refuse = [](const Ints& layout, const std::string& words) {
    check_invalid(File().constant(1, "c", {layout, matrix.bytes}), "tensor 'c': " + words);
  };
  refuse({2, 2, 3}, "an array's shape info is corrupt");
  refuse({1, 7, 1, 8192, 1, 'c'}, "float32[7] needs 28 bytes");
  refuse({1, 3, 3, 8192, 1, 'c'}, "the strides [3] of float32[3] reach past");
  refuse({1, 3, -1, 8192, 1, 'c'}, "the strides [-1] are negative");
  refuse({1, -3, 1, 8192, 1, 'c'}, "the shape [-3] has a negative dimension");
  refuse({1, 3, 1, 8, 1, 'c'}, "an array of shape [3] is marked as empty");
}

TEST_CASE("nodes may come in any order, and the outputs are what no node reads") {
  File file;
  file.op({3, "y", "multiply", {9, 5}}).op({9, "sum", "add", {5, 5}}).variable(5, "x", Role::Placeholder);
  const NamedTensors results = file.load().run({{"x", f32({2}, {1, 3})}});
  CHECK(results.size() == 1);
  check_equal(results.at("y"), f32({2}, {2, 18}));
}

TEST_CASE("an op without a name is known by its number or its hash") {
  File file;
  file.constant(1, "c", matrix);
  file.op({2, "doubled", "", {1}, OpFamily::kScalar, 2, Array{{0, 8192, 1, 'c'}, encode<float>({2})}});
  file.op({3, "difference", "", {1, 2}, OpFamily::kNamed, graph::op_hash("subtract")});
  file.op({4, "y", "", {3}, OpFamily::kReduceSame, 0, std::nullopt, {1}});
  check_equal(file.load().run({}).at("y"), f32({2}, {-6, -15}));
  CHECK(file.load().nodes()[1].op == "subtract");  // by which the server tells what only moves a weight
  check_invalid(File().op({1, "y", "", {}, OpFamily::kNamed, 123}), "unsupported op: hash 123",
                ErrorKind::kUnsupported);
}

TEST_CASE("a result without a variable is named after its node") {
  const Model model = File().constant(1, "c", matrix).op({2, "", "add", {1, 1}}).op({3, "", "add", {2, 1}}).load();
  check_equal(model.run({}).at("node3"), f32({2, 3}, {3, 6, 9, 12, 15, 18}));
}

TEST_CASE("older and newer formats are refused by name") {
  check_invalid(File().variable_of_2018(), "the 2018 schema", ErrorKind::kUnsupported);
  check_invalid(File().format_version(9999), "format version 9999", ErrorKind::kUnsupported);
  check_invalid(File().variable(1, "list", Role::Sequence), "variable type 4", ErrorKind::kUnsupported);
  check_error([] { Model::load(write_file("model.sdnb", "SDNB....")); }, ".sdnb container", ErrorKind::kInvalidFile);
}

TEST_CASE("a malformed graph is refused") {
  check_invalid(File().op({1, "a", "identity", {2}}).op({2, "b", "add", {1, 1}}).op({3, "y", "identity", {2}}),
                "cycle");
  check_invalid(File().constant(1, "c", matrix).constant(2, "c", matrix), "two tensors are named 'c'");
  check_invalid(File().constant(1, "a", matrix).constant(1, "b", matrix), "two tensors have id (1, 0)");
  check_invalid(File().op({1, "", "add", {}}).op({1, "", "add", {}}), "two nodes have id 1");
  check_invalid(File().op({1, "y", "identity", {7}}), "node 'node1': no tensor has id (7, 0)");
}

TEST_CASE("a damaged file gives an error or a run") {
  File file;
  file.constant(1, "c", matrix).variable(2, "x", Role::Placeholder).op({3, "product", "matmul", {1, 2}});
  file.constant(4, "word", {{0, 1 << 20, 1, 'c'}, encode<Int>({1, 0, 2}) + "ab", ElementType::Utf8});
  file.op({5, "y", "reduce_sum", {3}, OpFamily::kReduceSame, 0, std::nullopt, {0}});
  const std::string samediff = file.bytes();
  Model::load(write_file("model.fb", samediff)).save(scratch_path("converted.fb"));

  const auto runs = [](const std::string& content) {
    try {
      const Model model = Model::load(write_file("damaged.fb", content), {.threads = 1, .memory_limit = 1 << 26});
      return !model.run({{"x", f32({3, 1}, {1, 2, 3})}}).empty();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) FAIL(error.what());
      return false;
    }
  };
  Random random(1);
  std::string converted = read_file(scratch_path("converted.fb"));
  // Without its checksum, so that the damage reaches the reader.
  schema::GetMutableFlatGraph(converted.data())->mutable_extension()->mutate_checked_size(0);
  for (const std::string& whole : {samediff, converted}) {
    REQUIRE(runs(whole));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      // The last bytes may be padding.
      CHECK((!runs(whole.substr(0, size)) || size + 64 > whole.size()));
    }
    int refused = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      std::string damaged = whole;
      for (Int count = random.integer(1, 3); count > 0; --count) {
        const Int byte = random.coin() ? random.integer(0, 255) : random.integer(-1, 8);
        damaged[random.integer(0, std::ssize(whole) - 1)] = static_cast<char>(byte);
      }
      refused += runs(damaged) ? 0 : 1;
    }
    CHECK((refused > 0 && refused < 3000));
  }
}

}  // namespace flatrun::test
