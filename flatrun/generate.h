#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "flatrun/model.h"
#include "flatrun/session.h"

namespace flatrun {

struct GenerateOptions {
  std::int64_t max_new_tokens = 256;
  // 0 takes the likeliest token each time. Otherwise tokens are drawn from softmax(logits / temperature).
  double temperature = 0;
  // Draws only from this many of the likeliest tokens; 0 for all.
  std::int64_t top_k = 0;
  // Of those, draws only from the fewest likeliest ones whose probabilities add up to this.
  double top_p = 1;
  // The same seed and logits give the same tokens on any machine. Without one, each generation differs.
  std::optional<std::uint64_t> seed;
  // Any of these ends the generation, and is not given out.
  std::vector<std::int64_t> stop_tokens;
  // These are never chosen.
  std::vector<std::int64_t> suppress_tokens;
  // How many tokens the session has read. Needed only if its length does not say, as with a cache of a fixed size.
  std::optional<std::int64_t> position;
  // The encoder's inputs, and any of the model's that generate does not fill. They are copied.
  NamedTensors inputs;
  // Runs once, on `inputs`, and gives the model its encoder_hidden_states.
  std::optional<Model> encoder;
  // For a decoder that comes as two files: the model reads the prompt, and this one each later token.
  std::optional<Model> decoder_with_past;
};

// The tokens that follow a prompt, each computed when it is asked for. For one thread at a time.
class Generation {
 public:
  class Iterator {
   public:
    using value_type = std::int64_t;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Generation& generation) : generation_(&generation), token_(generation.next()) {}

    std::int64_t operator*() const { return token_.value_or(-1); }
    Iterator& operator++() { return *this = Iterator(*generation_); }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !token_; }

   private:
    Generation* generation_;
    std::optional<std::int64_t> token_;
  };

  Generation(Generation&& other) noexcept;
  Generation& operator=(Generation&& other) noexcept;
  ~Generation();

  // The next token, or nothing after the last. The first call reads the prompt. A call that fails, as at a timeout,
  // changes nothing, and may be repeated.
  std::optional<std::int64_t> next(const RunOptions& options = {});

  // The stop token that ended the generation, if one has.
  std::optional<std::int64_t> stop_token() const;

  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  friend Generation generate(const Model& model, std::vector<std::int64_t> prompt, const GenerateOptions& options);
  friend Generation generate(Session& session, std::vector<std::int64_t> prompt, const GenerateOptions& options);
  struct State;

  explicit Generation(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Continues a text of token ids with a language model, whose inputs are found by their usual names:
//   for (const std::int64_t token : generate(model, prompt, {.max_new_tokens = 40})) ...
Generation generate(const Model& model, std::vector<std::int64_t> prompt, const GenerateOptions& options = {});

// The same for a prompt that follows what the session has read. The session must outlive the generation. Once a call of
// next() has succeeded, it has also read the prompt and exactly the tokens that were given out, whatever happens later.
Generation generate(Session& session, std::vector<std::int64_t> prompt, const GenerateOptions& options = {});

}  // namespace flatrun
