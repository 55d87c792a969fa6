// The intermediate representation that ops are lowered to: a list of primitives over values of known dtype and shape.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "ops/primitives/constant.h"
#include "ops/primitives/primitive.h"

namespace flatrun::ops {

class Program;
struct Instruction;

struct Definition {
  Program* program = nullptr;
  int id = 0;  // counts from 0 within the program
  TensorType type;
  ConstantPtr constant;
  Instruction* producer = nullptr;
  int uses = 0;                            // by live instructions and as an output
  const Instruction* folded_by = nullptr;  // what made this constant, if the program keeps its history
  bool was_read = false;                   // its elements may have decided what was emitted
};

// A handle to a tensor of a program. A default one is absent, like an optional input that was left out.
class Value {
 public:
  Value() = default;
  explicit Value(Definition* definition) : definition_(definition) {}

  explicit operator bool() const { return definition_ != nullptr; }
  bool is(Value other) const { return definition_ == other.definition_; }

  const TensorType& type() const { return definition().type; }
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  Int rank() const { return std::ssize(shape()); }
  Int size() const { return element_count(shape()); }
  // Both take an axis that may count from the end, and throw if there is no such axis.
  Int axis(Int index) const { return normalize_axis(index, rank()); }
  Int extent(Int index) const { return shape()[axis(index)]; }

  // These read the elements while planning. That is free for a constant. For any other value the op is planned when
  // the value arrives, and again whenever it changes: so read what decides a shape, and compute with the rest.
  Tensor read() const;
  Ints read_ints() const;
  Int read_int() const;
  std::vector<double> read_floats() const;
  double read_float() const;

  bool is_constant() const { return definition().constant != nullptr; }
  // The number, if this is a constant of one element that a double holds exactly.
  std::optional<double> known_scalar() const;

  // The primitive that makes this value, if it is a P.
  template <class P>
  const P* made_by() const;
  // An input of that primitive.
  Value operand(std::size_t index) const;
  bool is_used_once() const { return definition().uses == 1; }

  Program& program() const { return *definition().program; }
  Definition& definition() const {
    if (definition_ == nullptr) fail_as_absent();
    return *definition_;
  }

 private:
  [[noreturn]] static void fail_as_absent();

  Definition* definition_ = nullptr;
};

using Values = std::vector<Value>;

struct Instruction {
  Primitive primitive;
  Values inputs;
  Values outputs;
  const graph::Node* origin = nullptr;  // for messages and profiles
};

// Thrown by Value::read. The planner catches it, and lowers the op again once the value is known.
struct NeedsData : std::exception {
  explicit NeedsData(Value needed) : value(needed) {}
  Value value;
};

// Computes a primitive now. The runtime supplies it, since ops know no kernels.
using Evaluator = std::function<std::vector<Tensor>(const Primitive&, const std::vector<Tensor>&)>;

// Which primitives on constants become constants.
enum class Folding : std::uint8_t {
  kNone,
  kShapes,   // those with small results
  kWeights,  // all but those that would take far more memory than their inputs
  kAll,      // even those that dequantise a weight
};

class Program {
 public:
  Program(Evaluator evaluator, Folding folding) : evaluator_(std::move(evaluator)), folding_(folding) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  Value input(const TensorType& type);
  Value constant(ConstantPtr constant);
  Value constant(const Tensor& tensor) { return constant(make_constant(tensor)); }

  // Checks the primitive against its inputs, and folds or appends it.
  Values emit(const Primitive& primitive, const Values& operands);

  // The same for a primitive out of another program, which has had its casts from 16 bits already.
  Values restate(const Primitive& primitive, const Values& operands);

  // From now on, a folded constant records what made it.
  void keep_history() { keeps_history_ = true; }

  // Lives while one op is lowered. A 16-bit float that is computed meanwhile reaches the op's later steps in float32,
  // so that only the op's results are rounded, and nothing overflows on the way.
  class OpScope {
   public:
    explicit OpScope(Program& program) : program_(program) { program_.unrounded_.emplace(); }
    OpScope(const OpScope&) = delete;
    OpScope& operator=(const OpScope&) = delete;
    ~OpScope() { program_.unrounded_.reset(); }

   private:
    Program& program_;
  };

  // x as it is stored in its own dtype, for an op whose definition rounds there. The optimiser keeps that rounding.
  Value keep_rounded(Value x);

  // Drops what the outputs do not need, and counts uses afresh.
  void prune();

  int value_count() const { return static_cast<int>(definitions_.size()); }
  Value value(int id) { return Value(&definitions_[id]); }

  Values inputs;
  Values outputs;
  std::vector<Instruction*> instructions;  // each after those that it reads from
  const graph::Node* origin = nullptr;     // given to what is emitted next

 private:
  Value define(TensorType type);
  Value define(ConstantPtr constant);
  Values append(const Primitive& primitive, const Values& operands, const Types& results);
  Values emit_on_halves(const Primitive& primitive, const Values& operands, const Types& results);
  Values emit_widened(const Primitive& primitive, const Values& operands);
  Value convert(Value x, DType dtype);
  Value unrounded(Value x) const;
  bool folds(const Primitive& primitive, const Values& operands, const Types& results) const;
  Values fold(const Primitive& primitive, const Values& operands, const Types& results);

  Evaluator evaluator_;
  Folding folding_;
  bool keeps_history_ = false;
  Int given_elements_ = 0;  // of the constants that were not folded from others
  std::deque<Definition> definitions_;
  std::deque<Instruction> storage_;
  std::optional<std::unordered_map<int, Value>> unrounded_;  // within an OpScope: float32 values, by the rounded id
};

template <class P>
const P* Value::made_by() const {
  const Instruction* producer = definition().producer;
  return producer == nullptr ? nullptr : producer->primitive.as<P>();
}

// For a primitive with at least one input and just one result.
inline Value emit(const Primitive& primitive, const Values& operands) {
  return operands.at(0).program().emit(primitive, operands).at(0);
}

}  // namespace flatrun::ops
