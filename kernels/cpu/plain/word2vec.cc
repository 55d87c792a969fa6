#include "ops/primitives/word2vec.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::Word2Vec;
using enum Word2Vec::Input;

// One run. The results start as copies of the inputs, and are trained in place.
template <class T>
class Trainer {
 public:
  Trainer(const Word2Vec& options, const ops::Types& types, const Context& context)
      : options_(options), types_(types), context_(context) {}

  void train(Int example) {
    const std::span words = entries<Int>(kContext, example);
    note_work(4 * width_ * (1 + std::ssize(words) + types_[kPath].shape[1]));
    T* document = length(kDocument) > 0 ? context_.output<T>(kDocument) : nullptr;
    average(words, document);
    std::fill_n(error_, width_, 0);
    rate_ = context_.input<double>(kRate)[example];
    follow_path(entries<Int>(kPath, example), entries<T>(kCodes, example));
    if (options_.negative_samples > 0) {
      sample(context_.input<Int>(kTarget)[example], context_.input<std::uint64_t>(kSeed)[example]);
    }
    if (document != nullptr) return add(1, error_, document);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] >= 0 && entries<bool>(kTrainable, example)[i]) add(1, error_, row(kWords, words[i]));
    }
  }

 private:
  static constexpr double kLargestLogit = 6;
  static constexpr Int kWorkPerDraw = 50;

  Int length(Word2Vec::Input input) const { return types_[input].shape[0]; }

  template <class Entry>
  std::span<const Entry> entries(Word2Vec::Input input, Int example) const {
    const Int count = types_[input].shape[1];
    return {context_.input<Entry>(input) + example * count, static_cast<std::size_t>(count)};
  }

  T* row(Word2Vec::Input table, Int index) const {
    require(index >= 0 && index < length(table), "index {} is out of range for a table of {} rows", index,
            length(table));
    return context_.output<T>(table) + index * width_;
  }

  void add(double factor, const T* x, T* y) const {
    for (Int i = 0; i < width_; ++i) y[i] += static_cast<T>(factor) * x[i];
  }

  void average(std::span<const Int> words, const T* document) {
    std::fill_n(hidden_, width_, 0);
    Int members = 0;
    const auto include = [&](const T* vector) {
      add(1, vector, hidden_);
      ++members;
    };
    for (const Int word : words) {
      if (word >= 0) include(row(kWords, word));
    }
    if (document != nullptr) include(document);
    for (Int i = 0; i < width_; ++i) hidden_[i] /= static_cast<T>(std::max<Int>(members, 1));
  }

  double logit(const T* weights) const { return std::inner_product(hidden_, hidden_ + width_, weights, T{0}); }

  // Nothing outside the table.
  std::optional<double> sigmoid(double z) const {
    const auto size = static_cast<double>(length(kSigmoids));
    const double place = (z + kLargestLogit) * (size / kLargestLogit / 2);
    if (place >= 0 && place < size) return context_.input<T>(kSigmoids)[static_cast<Int>(place)];
    return std::nullopt;
  }

  void learn(T* weights, double label, std::optional<double> prediction) {
    if (!prediction) return;
    const double step = (label - *prediction) * rate_;
    add(step, weights, error_);
    if (length(kDocument) == 0) add(step, hidden_, weights);
  }

  void follow_path(std::span<const Int> nodes, std::span<const T> codes) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i] < 0) continue;
      T* weights = row(kNodes, nodes[i]);
      learn(weights, 1 - codes[i], sigmoid(logit(weights)));
    }
  }

  // The linear congruential generator of the original word2vec.
  Int draw(std::uint64_t& state) const {
    state = state * 25214903917 + 11;
    const auto remainder = [&](int shift, Int divisor) {
      return options_.signed_draws ? std::abs((static_cast<Int>(state) >> shift) % divisor)
                                   : static_cast<Int>((state >> shift) % divisor);
    };
    const Int word = context_.input<Int>(kUnigrams)[remainder(16, length(kUnigrams))];
    return word >= 0 && word < length(kWords) ? word : remainder(0, length(kWords) - 1) + 1;
  }

  void sample(Int target, std::uint64_t state) {
    const auto predict = [&](Int word, double label) {
      T* weights = row(kOutputs, word);
      const double z = logit(weights);
      learn(weights, label, std::abs(z) > kLargestLogit ? static_cast<double>(z > 0) : sigmoid(z));
    };
    predict(target, 1);
    for (Int i = 0; i < options_.negative_samples; ++i) {
      note_work(4 * width_ + kWorkPerDraw);
      if (const Int word = draw(state); word != target) predict(word, 0);
    }
  }

  const Word2Vec& options_;
  const ops::Types& types_;
  const Context& context_;
  Int width_ = types_[kWords].shape[1];
  T* hidden_ = context_.scratch_as<T>();
  T* error_ = hidden_ + width_;
  double rate_ = 0;
};

Kernel word2vec(const Word2Vec& primitive, const Request& request) {
  return dispatch_float(request.dtype(), [&]<class T> {
    const auto run = [primitive, types = request.inputs](const Context& context) {
      for (const auto table : {kWords, kNodes, kOutputs, kDocument}) {
        std::copy_n(context.input(table), byte_size(types[table]), context.output(table));
      }
      Trainer<T> trainer(primitive, types, context);
      for (Int example = 0; example < types[kContext].shape[0]; ++example) trainer.train(example);
    };
    return Kernel{"plain:word2vec", run, 2 * request.shape(kWords)[1] * sizeof(T)};
  });
}

}  // namespace

void add_word2vec(KernelTable& table) { table.add(word2vec); }

}  // namespace flatrun::kernels::cpu::plain
