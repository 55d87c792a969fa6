#include "tools/cli/ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/shape.h"
#include "tools/cli/tensor_format.h"
#include "tools/cli/terminal.h"

namespace flatrun::cli {
namespace {

// Convolutional classifiers leave axes of one element after the classes.
Shape up_to_classes(Shape shape) {
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  return shape;
}

}  // namespace

Ranking::Ranking(const Results& results, std::int64_t count, std::vector<std::string> labels)
    : results_(results), count_(count), labels_(std::move(labels)) {
  if (std::ranges::any_of(results, [&](const Result& result) { return is_ranked(result.tensor); })) return;
  constexpr std::size_t kMostShown = 8;
  std::string found;
  for (const auto& [name, tensor] : results | std::views::take(kMostShown)) {
    found += text("; '{:.80}' is {}", name, tensor.type());
  }
  if (results.size() > kMostShown) found += text("; and {} more", results.size() - kMostShown);
  fail(ErrorKind::kInvalidArgument, "no output has float scores for {}{}",
       labels_.empty() ? "several classes" : text("the {} labels", labels_.size()), found);
}

bool Ranking::is_ranked(const Tensor& tensor) const {
  const Shape shape = up_to_classes(tensor.shape());
  return is_float(tensor.dtype()) && tensor.size() > 0 && !shape.empty() &&
         (labels_.empty() || shape.back() == std::ssize(labels_));
}

Results Ranking::top(const Result& result) const {
  Shape shape = up_to_classes(result.tensor.shape());
  Ints classes(shape.back());
  const Int count = shape.back() = std::min(count_, shape.back());
  const Tensor wide = result.tensor.to(DType::kFloat64);
  Ints indices;
  std::vector<double> scores;
  std::vector<std::string> labels;
  for (std::span row = wide.values<double>(); !row.empty(); row = row.subspan(classes.size())) {
    std::iota(classes.begin(), classes.end(), 0);
    // NaN ranks first, so that it is seen.
    const auto key = [&](Int i) { return std::tuple(!std::isnan(row[i]), std::isnan(row[i]) ? 0 : -row[i], i); };
    std::ranges::partial_sort(classes, classes.begin() + count, {}, key);
    for (const Int index : std::span(classes).first(count)) {
      indices.push_back(index);
      scores.push_back(row[index]);
      if (!labels_.empty()) labels.push_back(labels_[index]);
    }
  }
  Results parts{{result.name + ".index", Tensor::of(shape, indices)},
                {result.name + ".score", Tensor::of(shape, scores).to(result.tensor.dtype())}};
  if (!labels_.empty()) parts.push_back({result.name + ".label", Tensor::of(shape, labels)});
  return parts;
}

Results Ranking::as_results() const {
  Results all;
  for (const Result& result : results_)
    std::ranges::copy(is_ranked(result.tensor) ? top(result) : Results{result}, std::back_inserter(all));
  return all;
}

void Ranking::print() const {
  for (const Result& result : results_) {
    if (!is_ranked(result.tensor)) {
      print_results({result}, Format::kText);
      continue;
    }
    const Results parts = top(result);
    const Tensor& indices = parts[0].tensor;
    const Tensor scores = parts[1].tensor.to(DType::kFloat64);
    const Shape samples(indices.shape().begin(), indices.shape().end() - 1);
    const std::size_t count = indices.shape().back();
    Rows rows;
    for (std::size_t i = 0; const Int index : indices.values<Int>()) {
      rows.push_back({indices.size() > count && i % count == 0 ? to_string(index_of(i / count, samples)) : "",
                      std::to_string(index), fmt::format("{:.6g}", scores.values<double>()[i]),
                      labels_.empty() ? "" : labels_[index]});
      ++i;
    }
    fmt::println("{}: {}", printable(result.name), to_string(result.tensor.type()));
    print_table(rows, "<><<");
  }
}

}  // namespace flatrun::cli
