#include "runtime/generate/decoder.h"

#include <algorithm>

#include "graph/base/check.h"
#include "runtime/generate/encoder.h"

namespace flatrun::runtime::generate {
namespace {

// Enough tokens to pay for reading the weights, and few enough for their activations to stay in the cache.
constexpr Int kPiece = 128;

// Each size is planned. With an empty cache the first piece has its own plan anyway, so it takes the remainder.
Int first_piece(Int tokens, Int size) { return std::min(tokens, size + tokens % size); }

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
  session_length_ = session_.length();
  length_ = options_.position.value_or(session_length_);
  require(length_ >= session_length_, "the position must be at least the session's length of {}, found {}",
          session_length_, length_);
  require(length_ == 0 || !options_.encoder,
          "the session holds an earlier encoder run's keys and values: reset it, or go on with those "
          "encoder_hidden_states in place of the encoder");
  const NamedTensors given = encode(options_, deadline.for_run());
  inputs_.give(given);
  if (first_pass_) {
    const std::span<float> logits = first_pass_->run(prompt, given, session_, deadline.for_run());
    length_ = std::ssize(prompt);
    session_length_ = session_.length();
    return logits;
  }
  if (inputs_.takes_one_token()) return read_in_pieces(prompt, 1, deadline);
  if (!has_state_) return read(prompt, deadline);
  // The branch with a past was traced for one token, and may lack the causal mask.
  if (inputs_.has(Role::kHasPast)) return read_without_pieces(prompt, deadline);
  return try_pieces(prompt, deadline);
}

// Some exports make their mask for several tokens or for a past, and fail with both. Only a run shows that.
std::span<float> Decoder::try_pieces(std::span<const Int> prompt, const Deadline& deadline) {
  const Int start = length_;
  const Int first = first_piece(std::ssize(prompt), kPiece);
  try {
    return read_in_pieces(prompt, kPiece, deadline);
  } catch (const Error& error) {
    const bool is_first_with_past = length_ == (start == 0 ? first : start);
    if (error.kind() != ErrorKind::kInvalidArgument || !is_first_with_past || session_.length() != length_) throw;
  }
  if (start == 0) {
    session_.truncate(0);
    length_ = session_length_ = 0;
  }
  return read_without_pieces(prompt, deadline);
}

std::span<float> Decoder::read_without_pieces(std::span<const Int> prompt, const Deadline& deadline) {
  return length_ == 0 ? read(prompt, deadline) : read_in_pieces(prompt, 1, deadline);
}

std::span<float> Decoder::read_in_pieces(std::span<const Int> prompt, Int size, const Deadline& deadline) {
  Int done = first_piece(std::ssize(prompt), size);
  std::span<float> logits = read(prompt.first(done), deadline);
  for (; done < std::ssize(prompt); done += size) logits = read(prompt.subspan(done, size), deadline);
  return logits;
}

std::span<float> Decoder::read(std::span<const Int> tokens, const Deadline& deadline) {
  require(session_.length() == session_length_,
          "the session was used during the generation: it had {} positions, and now has {}", session_length_,
          session_.length());
  if (has_state_) {
    run(tokens, length_, deadline);
  } else {
    text_.resize(length_);
    text_.insert(text_.end(), tokens.begin(), tokens.end());
    run(text_, 0, deadline);
  }
  length_ += std::ssize(tokens);
  session_length_ = session_.length();
  return last_logits(output_, outputs_.begin()->second, converted_logits_);
}

void Decoder::run(std::span<const Int> tokens, Int past, const Deadline& deadline) {
  const NamedTensors& inputs = inputs_.fill(tokens, past);
  try {
    if (output_.has_positions) return session_.run_last_into(inputs, outputs_, deadline.for_run());
    session_.run_into(inputs, outputs_, deadline.for_run());
  } catch (const Error& error) {
    // The session can tell that the context is full only from a cache that grows.
    if (error.kind() != ErrorKind::kInvalidArgument || (has_state_ && !inputs_.has(Role::kPastLength))) throw;
    rethrow_in(text("a text of {} tokens may be past the model's context", past + std::ssize(tokens)));
  }
}

bool Decoder::is_sure_of_position() const {
  return options_.position || session_length_ == length_ || !inputs_.depends_on_past();
}

}  // namespace flatrun::runtime::generate
