#include "flatrun/generate.h"

#include <algorithm>
#include <limits>
#include <random>

#include "graph/base/check.h"
#include "runtime/generate/checkpoint.h"
#include "runtime/generate/decoder.h"
#include "runtime/generate/sampler.h"

namespace flatrun {
namespace {

using runtime::generate::Checkpoint;
using runtime::generate::Deadline;
using runtime::generate::Decoder;
using runtime::generate::Sampler;

// The caller may change or free its tensors before the first token is asked for.
GenerateOptions with_own_inputs(GenerateOptions options) {
  for (auto& [name, value] : options.inputs) value = value.clone();
  return options;
}

Sampler sampler_for(const GenerateOptions& options) {
  std::uint64_t seed = options.seed.value_or(0);
  if (!options.seed && options.temperature > 0) {
    std::random_device device;
    seed = std::uniform_int_distribution<std::uint64_t>()(device);
  }
  return Sampler({options.temperature, options.top_k, options.top_p, seed});
}

void require_tokens(const Ints& tokens, const char* what, std::optional<Int> vocabulary) {
  const Int last = vocabulary ? *vocabulary - 1 : std::numeric_limits<std::int32_t>::max();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    require(tokens[i] >= 0 && tokens[i] <= last, "{}: expected token ids from 0 to {}, found {} at position {}", what,
            last, tokens[i], i);
  }
}

}  // namespace

// A caller's session reads each token before it is given out, so that nothing is owed when the caller stops. Otherwise
// a token is read only when the next is asked for, which brings the first sooner and saves the last run.
struct Generation::State {
  State(const Model& model, Session* continued, Ints tokens, const GenerateOptions& given)
      : options(with_own_inputs(given)),
        sampler(sampler_for(options)),
        reads_ahead(continued != nullptr),
        own_session(reads_ahead ? nullptr
                                : std::make_unique<Session>(options.decoder_with_past.value_or(model).session())),
        session(reads_ahead ? *continued : *own_session),
        decoder(model, session, options),
        prompt(std::move(tokens)) {
    require(options.max_new_tokens >= 0, "max_new_tokens must not be negative, found {}", options.max_new_tokens);
    require(options.position <= std::numeric_limits<std::int32_t>::max(), "the position must fit in 32 bits");
    require(!prompt.empty(), "the prompt needs at least one token");
    require_tokens(prompt, "the prompt", decoder.vocabulary());
    require_tokens(options.stop_tokens, "stop_tokens", std::nullopt);
    require_tokens(options.suppress_tokens, "suppress_tokens", std::nullopt);
  }

  std::optional<Int> first(const Deadline& deadline) {
    if (options.max_new_tokens == 0 && !reads_ahead) return std::nullopt;
    std::optional<Checkpoint> checkpoint;
    if (reads_ahead) checkpoint.emplace(session);
    try {
      logits = decoder.read_prompt(prompt, deadline);
      require(!reads_ahead || decoder.is_sure_of_position(),
              "the session's length does not count this model's tokens: give as `position` how many it has read");
      const std::optional<Int> token = next(deadline);
      prompt.clear();
      return token;
    } catch (...) {
      unread.reset();
      checkpoint ? checkpoint->restore() : session.reset();
      throw;
    }
  }

  std::optional<Int> next(const Deadline& deadline) {
    if (stop_token || count == options.max_new_tokens) return std::nullopt;
    if (!reads_ahead && unread) read(deadline);
    const Int token = unread ? *unread : choose();  // a failed call has left its token
    if (std::ranges::count(options.stop_tokens, token) > 0) {
      stop_token = token;
      return std::nullopt;
    }
    unread = token;
    if (reads_ahead) read(deadline);
    ++count;
    return token;
  }

  void read(const Deadline& deadline) {
    const Int token = unread.value_or(0);
    logits = decoder.read({&token, 1}, deadline);
    unread.reset();
  }

  Int choose() {
    for (const Int token : options.suppress_tokens) {
      if (token < std::ssize(logits)) logits[token] = -std::numeric_limits<float>::infinity();
    }
    return sampler.choose(logits, decoder.length());
  }

  const GenerateOptions options;
  Sampler sampler;
  const bool reads_ahead;
  const std::unique_ptr<Session> own_session;
  Session& session;
  Decoder decoder;
  Ints prompt;  // empty once it is read
  std::span<float> logits;
  std::optional<Int> unread;
  std::optional<Int> stop_token;
  Int count = 0;
};

Generation::Generation(std::unique_ptr<State> state) : state_(std::move(state)) {}
Generation::Generation(Generation&& other) noexcept = default;
Generation& Generation::operator=(Generation&& other) noexcept = default;
Generation::~Generation() = default;

std::optional<std::int64_t> Generation::next(const RunOptions& options) try {
  const Deadline deadline(options);
  return state_->prompt.empty() ? state_->next(deadline) : state_->first(deadline);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kTimeout) throw;
  fail(error.kind(), "no token came within the timeout of {} s", options.timeout.count());  // a run had only the rest
} catch (...) {
  rethrow_in("");
}

std::optional<std::int64_t> Generation::stop_token() const { return state_->stop_token; }

Generation generate(const Model& model, std::vector<std::int64_t> prompt, const GenerateOptions& options) try {
  require(options.position.value_or(0) == 0, "a position other than 0 needs a session");
  return Generation(std::make_unique<Generation::State>(model, nullptr, std::move(prompt), options));
} catch (...) {
  rethrow_in("");
}

Generation generate(Session& session, std::vector<std::int64_t> prompt, const GenerateOptions& options) try {
  require(!options.decoder_with_past, "a decoder in two files cannot continue a session: use the merged file");
  require(!session.state_names().empty(), "the session has no state to continue: give the model and the whole text");
  return Generation(std::make_unique<Generation::State>(session.model(), &session, std::move(prompt), options));
} catch (...) {
  rethrow_in("");
}

}  // namespace flatrun
