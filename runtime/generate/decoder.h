// Runs a language model on a growing text, whatever kind of cache it has.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "flatrun/generate.h"
#include "runtime/generate/deadline.h"
#include "runtime/generate/first_pass.h"
#include "runtime/generate/logits.h"
#include "runtime/generate/step_inputs.h"

namespace flatrun::runtime::generate {

class Decoder {
 public:
  // The session is of the model, or of the options' decoder_with_past. It and the options must outlive the decoder.
  Decoder(const Model& model, Session& session, const GenerateOptions& options);

  // Both return the next token's logits, which last until the next call. The prompt may take several runs, and follows
  // whatever the session has read. `read` takes one, so if it fails it has changed nothing.
  std::span<float> read_prompt(std::span<const Int> prompt, const Deadline& deadline);
  std::span<float> read(std::span<const Int> tokens, const Deadline& deadline);

  // How many tokens it has read, with those that the session had before.
  Int length() const { return length_; }

  // False if the model needs to be told where the prompt began, and the session has turned out not to count tokens.
  bool is_sure_of_position() const;

  std::optional<Int> vocabulary() const { return output_.vocabulary; }

 private:
  std::span<float> try_pieces(std::span<const Int> prompt, const Deadline& deadline);
  std::span<float> read_without_pieces(std::span<const Int> prompt, const Deadline& deadline);
  std::span<float> read_in_pieces(std::span<const Int> prompt, Int size, const Deadline& deadline);
  void run(std::span<const Int> tokens, Int past, const Deadline& deadline);

  Session& session_;
  const GenerateOptions& options_;
  const bool has_state_;
  const Names given_;
  std::optional<FirstPass> first_pass_;
  StepInputs inputs_;
  const LogitsOutput output_;
  NamedTensors outputs_;
  std::vector<float> converted_logits_;
  Ints text_;  // for a model with no state, which reads all of it each time
  Int length_ = 0;
  Int session_length_ = 0;  // after the last run
};

}  // namespace flatrun::runtime::generate
