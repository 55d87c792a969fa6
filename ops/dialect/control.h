// Ops that steer a run or hold state. They lower to nothing: the executor carries them out itself.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/dialect/op_table.h"

namespace flatrun::ops {

enum class Control : std::uint8_t {
  kNone,
  // Dataflow as in TensorFlow 1. The values are FlatGraph's numbers for them.
  kSwitch = 30,
  kMerge = 60,
  kLoopCondition = 70,
  kNextIteration = 80,
  kExit = 90,
  kEnter = 100,
  // Tensor lists.
  kCreateList,
  kWriteList,
  kReadList,
  kSizeList,
  kGatherList,
  kScatterList,
  kSplitList,
  kStackList,
  kUnstackList,
  kPickList,
  kCloneList,
  // ONNX's sequences and optionals.
  kSequenceEmpty,
  kSequenceConstruct,
  kSequenceInsert,
  kSequenceErase,
  kSequenceAt,
  kSequenceLength,
  kSplitToSequence,
  kConcatFromSequence,
  kOptional,
  kOptionalHasElement,
  kOptionalGetElement,
  // What the ONNX reader adds. docs/file-format.md defines them.
  kOptionalInput,
  kTripCount,
  kTripInput,
  kTripResults,
};

constexpr bool is_dataflow(Control control) { return control != Control::kNone && control <= Control::kEnter; }
constexpr bool is_sequence_op(Control control) { return control >= Control::kSequenceEmpty; }

struct ControlOp {
  Control control;
  OpNames names;
};

inline std::vector<ControlOp> control_ops() {
  using enum Control;
  return {
      {kSwitch, {"switch", "Switch", "if"}},
      {kMerge, "merge"},
      {kLoopCondition, "loop_cond"},
      {kNextIteration, "next_iteration"},
      {kExit, "exit"},
      {kEnter, "enter"},
      {kCreateList, {"create_list", "TensorArrayV3", "tensorarrayv3", "TensorArrayCreateV3", "tensorarraycreatev3"}},
      {kWriteList, {"write_list", "TensorArrayWriteV3", "tensorarraywritev3"}},
      {kReadList, {"read_list", "TensorArrayReadV3", "tensorarrayreadv3"}},
      {kSizeList, {"size_list", "TensorArraySizeV3", "tensorarraysizev3"}},
      {kGatherList, {"gather_list", "TensorArrayGatherV3", "tensorarraygatherv3"}},
      {kScatterList, {"scatter_list", "TensorArrayScatterV3", "tensorarrayscatterv3"}},
      {kSplitList, {"split_list", "TensorArraySplitV3", "tensorarraysplitv3"}},
      {kStackList, {"stack_list", "TensorArrayConcatV3", "tensorarrayconcatv3"}},
      {kUnstackList, "unstack_list"},
      {kPickList, "pick_list"},
      {kCloneList, {"clone_list", "TensorArrayIdentityV3", "tensorarrayidentityv3"}},
  };
}

inline std::vector<ControlOp> onnx_control_ops() {
  using enum Control;
  return {
      // The reader replaces these four with dataflow.
      {kNone, "onnx.If"},
      {kNone, "onnx.Loop"},
      {kNone, "onnx.Scan"},
      {kNone, "onnx.SequenceMap"},
      {kSequenceEmpty, "onnx.SequenceEmpty"},
      {kSequenceConstruct, "onnx.SequenceConstruct"},
      {kSequenceInsert, "onnx.SequenceInsert"},
      {kSequenceErase, "onnx.SequenceErase"},
      {kSequenceAt, "onnx.SequenceAt"},
      {kSequenceLength, "onnx.SequenceLength"},
      {kSplitToSequence, "onnx.SplitToSequence"},
      {kConcatFromSequence, "onnx.ConcatFromSequence"},
      {kOptional, "onnx.Optional"},
      {kOptionalHasElement, "onnx.OptionalHasElement"},
      {kOptionalGetElement, "onnx.OptionalGetElement"},
      // An op without a first name is not listed.
      {kOptionalInput, {"", "flatrun.OptionalInput"}},
      {kTripCount, {"", "flatrun.TripCount"}},
      {kTripInput, {"", "flatrun.TripInput"}},
      {kTripResults, {"", "flatrun.TripResults"}},
  };
}

}  // namespace flatrun::ops
