#pragma once

#include <set>
#include <string>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::server {

// The tensors of a model that clients may feed and read. To them, the others do not exist.
class ExposedTensors {
 public:
  using Names = std::set<std::string>;

  // `chosen` has the operator's names, which may be of any tensor or of none.
  ExposedTensors(const Model& model, bool declares_outputs, const Names& chosen);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }

  // The model's outputs that may be read, and the others.
  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  const std::vector<std::string>& withheld() const { return withheld_; }

  // The operator's names that the model has.
  const Names& chosen() const { return chosen_; }

  bool accepts(const std::string& name) const { return accepted_.contains(name); }
  bool returns(const std::string& name) const { return returned_.contains(name); }

  // These throw the same for a weight as for a name that the model does not have.
  void require_input(const std::string& name) const;
  void require_output(const std::string& name) const;

 private:
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<std::string> withheld_;
  Names chosen_;
  Names accepted_;
  Names returned_;
};

}  // namespace flatrun::server
