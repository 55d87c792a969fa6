#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

// Three words of one feature. The sigmoid is 0.25 below 0 and 0.75 from there on, and the learning rate is 1.
struct Cbow {
  std::vector<Tensor> run(const OpArguments& arguments = {}) const {
    return evaluate("cbow",
                    {none, target, context, path, codes, words, nodes, outputs, f64({2}, {0.25, 0.75}), unigrams,
                     f64({}, {1}), i64({}, {1}), labels, locked, document},
                    arguments);
  }

  Tensor none = f64({0}, {});
  Tensor target = none, outputs = none, unigrams = none, labels = none, locked = none, document = none;
  Tensor context = i32({2}, {0, 1});
  Tensor path = i32({1}, {1});
  Tensor codes = tensor(DType::kInt8, {1}, {0});
  Tensor words = f64({3, 1}, {1, 3, 5});
  Tensor nodes = f64({2, 1}, {9, 1});
};

// The same tables. Its results are one place earlier, since it has no context.
struct Skipgram {
  std::vector<Tensor> run() const {
    return evaluate("skipgram", {word, none, path, codes, f64({3, 1}, {1, 3, 5}), f64({2, 1}, {9, 1}), none,
                                 f64({2}, {0.25, 0.75}), none, f64({}, {1}), i64({}, {1}), document});
  }

  Tensor none = f64({0}, {});
  Tensor document = none;
  Tensor word = i32({}, {1});
  Tensor path = i32({1}, {1});
  Tensor codes = i32({1}, {0});
};

enum Result : std::uint8_t { kWords = 5, kNodes = 6, kOutputs = 7, kDocument = 14 };

}  // namespace

// The mean context is 2 and the node's weight is 1, so the step is 1 - 0.75.
TEST_CASE("cbow trains the nodes on the path and the words of the context") {
  const std::vector<Tensor> results = Cbow{}.run();
  REQUIRE(results.size() == 15);
  check_equal(results[kWords], f64({3, 1}, {1.25, 3.25, 5}));
  check_equal(results[kNodes], f64({2, 1}, {9, 1.5}));
}

TEST_CASE("cbow skips a node whose logit is outside the table") {
  const Cbow saturated{.path = i32({1}, {0})};
  check_equal(saturated.run()[kWords], saturated.words);
}

TEST_CASE("cbow leaves locked words alone, and all but the labels if asked") {
  check_equal(Cbow{.locked = i32({2}, {0, 1})}.run()[kWords], f64({3, 1}, {1.25, 3, 5}));
  check_equal(Cbow{.labels = i32({}, {1})}.run({.bools = {false}})[kWords], f64({3, 1}, {1, 3.25, 5}));
}

TEST_CASE("cbow trains nothing but an inference vector, if there is one") {
  const Cbow inference{.document = f64({1}, {-10})};
  const std::vector<Tensor> results = inference.run();
  check_equal(results[kDocument], f64({1}, {-9.25}));
  check_equal(results[kWords], inference.words);
  check_equal(results[kNodes], inference.nodes);
}

TEST_CASE("cbow takes a padded batch in order") {
  const Cbow batch{
      .context = i32({2, 2}, {0, 1, -1, 0}), .path = i32({2, 2}, {1, -1, -1, 1}), .codes = i32({2, 2}, {0, 0, 0, 1})};
  const std::vector<Tensor> results = batch.run();
  check_equal(results[kWords], f64({3, 1}, {1.25 - 0.75 * 1.5, 3.25, 5}));
  check_equal(results[kNodes], f64({2, 1}, {9, 1.5 - 0.75 * 1.25}));
}

// The first draw from seed 1 is 25214903928, and 25214903928 >> 16 is 384748, which is 1 modulo 3.
TEST_CASE("cbow's negative sampling pulls the target closer and pushes a drawn word away") {
  const Cbow sampling{.target = i32({}, {0}),
                      .outputs = f64({3, 1}, {-1, 7, 4}),
                      .unigrams = f64({3}, {1, 2, 1}),
                      .path = i32({0}, {}),
                      .codes = i32({0}, {})};
  const std::vector<Tensor> results = sampling.run({.ints = {1, 1}});
  check_equal(results[kOutputs], f64({3, 1}, {-1 + 0.75 * 2, 7, 4 - 2}));
  check_equal(results[kWords], f64({3, 1}, {1 - 4.75, 3 - 4.75, 5}));
}

TEST_CASE("cbow refuses indices and tables that do not fit") {
  check_error([] { Cbow{.context = i32({1}, {3})}.run(); }, "index 3 is out of range");
  check_error([] { Cbow{.path = i32({1}, {2})}.run(); }, "index 2 is out of range");
  check_error([] { Cbow{.codes = i32({2}, {0, 0})}.run(); }, "the codes");
  check_error([] { Cbow{.nodes = f64({1, 2}, {0, 0})}.run(); }, "the node weights");
  check_error([] { Cbow{}.run({.ints = {1, 5}}); }, "needs a table to draw from");
}

TEST_CASE("skipgram trains one word, or an inference vector in its place") {
  const std::vector<Tensor> trained = Skipgram{}.run();
  check_equal(trained[kWords - 1], f64({3, 1}, {1, 3.25, 5}));
  check_equal(trained[kNodes - 1], f64({2, 1}, {9, 1.75}));
  const std::vector<Tensor> inferred = Skipgram{.document = f64({1}, {-1})}.run();
  check_equal(inferred.back(), f64({1}, {-0.25}));
  check_equal(inferred[kWords - 1], f64({3, 1}, {1, 3, 5}));
  check_error([] { Skipgram{.word = i32({}, {3})}.run(); }, "index 3 is out of range");
}

TEST_CASE("a node outside the vocabulary ends skipgram's one path, and is skipped in a batch") {
  const Skipgram single{.path = i32({2}, {7, 1}), .codes = i32({2}, {0, 0})};
  check_equal(single.run()[kWords - 1], f64({3, 1}, {1, 3, 5}));
  const Skipgram batch{
      .word = i32({2}, {1, 0}), .path = i32({2, 2}, {7, 1, -1, 1}), .codes = i32({2, 2}, {0, 0, 0, 0})};
  check_equal(batch.run()[kWords - 1], f64({3, 1}, {1 + 0.25 * 1.75, 3.25, 5}));
}

}  // namespace flatrun::test
