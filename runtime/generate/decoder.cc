#include "runtime/generate/decoder.h"

#include <algorithm>

#include "graph/base/check.h"
#include "runtime/generate/encoder.h"

namespace flatrun::runtime::generate {
namespace {

// Enough tokens to pay for reading the weights, and few enough for their activations to stay in the cache.
constexpr Int kPiece = 128;

Names with_state(const Session& session, Names given) {
  for (const std::string& name : session.state_names()) {
    require(given.insert(name).second, "'{}' is state, so it cannot be among the inputs: set it in a session", name);
  }
  return given;
}

}  // namespace

Decoder::Decoder(const Model& model, Session& session, const GenerateOptions& options)
    : session_(session),
      options_(options),
      has_state_(!session.state_names().empty()),
      given_(encoded_names(model, options)),
      first_pass_(options.decoder_with_past ? std::optional(FirstPass(model, session, given_)) : std::nullopt),
      inputs_(session.model(), with_state(session, given_)),
      output_(find_logits(session.model())),
      outputs_{{output_.name, Tensor()}} {}

std::span<float> Decoder::read_prompt(std::span<const Int> prompt, const Deadline& deadline) {
  length_ = session_length_ = session_.length();
  require(length_ == 0 || !options_.encoder,
          "the session holds an earlier encoder run's keys and values: reset it, or go on with those "
          "encoder_hidden_states in place of the encoder");
  const NamedTensors given = encode(options_, deadline.for_run());
  inputs_.give(given);
  std::span<float> logits;
  if (first_pass_) {
    logits = first_pass_->run(prompt, given, session_, deadline.for_run());
    length_ = std::ssize(prompt);
    session_length_ = session_.length();
    return logits;
  }
  while (!prompt.empty()) {
    const Int count = next_piece(std::ssize(prompt));
    logits = read(prompt.first(count), deadline);
    prompt = prompt.subspan(count);
  }
  return logits;
}

Int Decoder::next_piece(Int unread) const {
  if (!has_state_) return unread;
  if (inputs_.takes_one_token()) return 1;
  // The branch with a past was traced for one token, and may lack the causal mask.
  if (inputs_.has(Role::kHasPast)) return length_ == 0 ? unread : 1;
  // Each size is planned, and the first piece's plan is its own anyway, so that one takes the remainder.
  return std::min(unread, kPiece + unread % kPiece);
}

std::span<float> Decoder::read(std::span<const Int> tokens, const Deadline& deadline) {
  require(session_.length() == session_length_,
          "the session was used during the generation: it had {} positions, and now has {}", session_length_,
          session_.length());
  if (has_state_) {
    run(inputs_.fill(tokens, length_), deadline);
  } else {
    text_.resize(length_);
    text_.insert(text_.end(), tokens.begin(), tokens.end());
    run(inputs_.fill(text_, 0), deadline);
  }
  length_ += std::ssize(tokens);
  session_length_ = session_.length();
  return last_logits(output_, outputs_.begin()->second, converted_logits_);
}

void Decoder::run(const NamedTensors& inputs, const Deadline& deadline) {
  if (output_.has_positions) {
    session_.run_last_into(inputs, outputs_, deadline.for_run());
  } else {
    session_.run_into(inputs, outputs_, deadline.for_run());
  }
}

bool Decoder::can_be_continued() const { return session_length_ == length_ || !inputs_.depends_on_past(); }

}  // namespace flatrun::runtime::generate
