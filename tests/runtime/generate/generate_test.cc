// tests/python/generate_test.py covers the kinds of model and the options.
#include <algorithm>

#include "graph/base/integers.h"
#include "tests/support/language_model.h"

namespace flatrun::test {
namespace {

static_assert(std::ranges::input_range<Generation>);

Ints all_of(Generation generation) {
  Ints tokens;
  for (const Int token : generation) tokens.push_back(token);
  return tokens;
}

Ints long_prompt() {
  Random random(2);
  Ints prompt(400);
  for (Int& token : prompt) token = random.integer(0, 49);
  return prompt;
}

Int likeliest_after(const Model& model, const Ints& text) {
  const Shape shape{1, std::ssize(text)};
  NamedTensors outputs = model.session().run({{"input_ids", Tensor::of(shape, text)},
                                              {"position_ids", counting(DType::kInt64, shape)},
                                              {"attention_mask", Tensor::of(shape, Ints(text.size(), 1))}});
  const std::span<float> logits = outputs.at("logits").values<float>().last(50);
  return std::ranges::max_element(logits) - logits.begin();
}

TEST_CASE("each token is the likeliest after the whole text") {
  const Model model = language_model();
  for (Ints text : {Ints{3}, long_prompt()}) {
    const Ints tokens = all_of(generate(model, text, {.max_new_tokens = 6}));
    CHECK(tokens.size() == 6);
    for (const Int token : tokens) {
      CHECK(token == likeliest_after(model, text));
      text.push_back(token);
    }
  }
}

TEST_CASE("a generation stays at its end") {
  const Model model = language_model();
  const Int first = likeliest_after(model, {3});
  Generation generation = generate(model, {3}, {.stop_tokens = {first}});
  CHECK(!generation.stop_token());
  CHECK(!generation.next());
  CHECK(!generation.next());
  CHECK(generation.stop_token() == first);
}

TEST_CASE("a call that is cancelled at any point may be repeated") {
  const Model model = language_model({.threads = 1});
  const GenerateOptions options{.max_new_tokens = 4, .temperature = 1, .seed = 5};
  const Ints prompt = long_prompt();
  const Ints expected = all_of(generate(model, prompt, options));
  for (const bool has_session : {false, true}) {
    Session session = model.session();
    Generation generation = has_session ? generate(session, prompt, options) : generate(model, prompt, options);
    Ints tokens;
    for (Int patience = 0; tokens.size() < expected.size(); ++patience) try {
        Int left = patience;
        tokens.push_back(generation.next({.is_cancelled = [&] { return left-- == 0; }}).value_or(-1));
        patience = -1;
      } catch (const Error& error) {
        REQUIRE(error.kind() == ErrorKind::kCancelled);
        if (has_session) CHECK(session.length() == (tokens.empty() ? 0 : std::ssize(prompt) + std::ssize(tokens)));
      }
    CHECK(tokens == expected);
  }
}

TEST_CASE("a timeout ends the prompt, and a limit the text") {
  Session session = language_model().session({.max_length = 402});
  Generation generation = generate(session, long_prompt());
  check_error([&] { generation.next({.timeout = std::chrono::nanoseconds(1)}); }, "timeout", ErrorKind::kTimeout);
  CHECK(session.length() == 0);
  check_error([&] { all_of(std::move(generation)); }, "the context is full");
  CHECK(session.length() == 402);
}

TEST_CASE("bad options are refused") {
  const Model model = language_model();
  check_error([&] { generate(model, {1}, {.max_new_tokens = -1}); }, "max_new_tokens must not be negative");
  check_error([&] { generate(model, {1}, {.top_k = -1}); }, "top_k must not be negative");
  Session session = model.session();
  check_error([&] { generate(session, {1}, {.position = -1}).next(); }, "the position must be at least");
  check_error([&] { generate(session, {1}, {.decoder_with_past = model}); }, "cannot continue a session");
}

}  // namespace
}  // namespace flatrun::test
