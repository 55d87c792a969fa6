#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "ops/expr/matrices.h"
#include "ops/expr/widening.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

// A letter's code or, for the axes under an ellipsis, ..., -2, -1. So sorted labels are those of an implicit result.
using Labels = Ints;

struct Term {
  Value x;
  Labels labels;  // by axis
};

bool has(const Labels& labels, Int label) { return std::ranges::count(labels, label) > 0; }

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](Int label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](Int label) { return has(others, label); });
  return labels;
}

Ints axes_of(const Term& term, const Labels& labels) {
  Ints axes;
  for (const Int label : labels) axes.push_back(std::ranges::find(term.labels, label) - term.labels.begin());
  return axes;
}

Shape extents_of(const Term& term, const Labels& labels) { return pick(term.x.shape(), axes_of(term, labels)); }

Value arranged(const Term& term, const Labels& order) { return transpose(term.x, axes_of(term, order)); }

// An ellipsis stands for `unnamed` axes.
Labels parse(std::string_view subscripts, Int unnamed) {
  require(std::ssize(subscripts) <= kMaxRank + 3, "a tensor cannot have {} subscripts", subscripts.size());
  const std::size_t ellipsis = subscripts.find("...");
  Labels labels;
  for (std::size_t at = 0; at < subscripts.size(); ++at) {
    const char letter = subscripts[at];
    if (at == ellipsis) {
      labels = join(labels, axis_range(-unnamed, 0));
      at += 2;
    } else {
      require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
              "the subscripts '{}' must be letters, with at most one ellipsis", subscripts);
      labels.push_back(letter);
    }
  }
  return labels;
}

// Where a label repeats, the diagonal of its axes.
Term on_diagonals(const Term& term) {
  const Int rank = term.x.rank();
  for (Int second = 0; second < rank; ++second) {
    const Int first = axes_of(term, {term.labels[second]})[0];
    if (first == second) continue;
    const Int extent = term.x.extent(first);
    require(term.x.extent(second) == extent,
            "axes {} and {} of {} have the same subscript, so they must have the same size", first, second,
            term.x.shape());
    const Ints others = other_axes({first, second}, rank);
    const Value squares = transpose(term.x, join(others, {first, second}));
    return on_diagonals({main_diagonal(squares), pick(term.labels, join(others, {first}))});
  }
  return term;
}

Term summed(const Term& term, const Labels& labels) {
  const Ints axes = axes_of(term, labels);
  return {squeeze(sum(term.x, axes), axes), without(term.labels, labels)};
}

// The product of two terms, summed over `inner`, which both have.
Term contract(const Term& a, const Term& b, const Labels& inner) {
  const Labels batch = without(among(a.labels, b.labels), inner);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  const Labels labels = join(join(batch, rows), columns);
  if (inner.empty() || labels == batch) {  // as matrices, these would have an extent of 1
    const Labels all = join(labels, inner);
    const auto spread = [&](const Term& term) {
      return unsqueeze(arranged(term, among(all, term.labels)), axes_of({.labels = all}, without(all, term.labels)));
    };
    return summed({spread(a) * spread(b), all}, inner);
  }
  const Shape samples = extents_of(a, batch);
  const Shape heights = extents_of(a, rows);
  const Shape widths = extents_of(b, columns);
  const Int depth = element_count(extents_of(a, inner));
  // Against a single matrix the rows keep their axes, so that no reshape parts the product from a bias.
  const Shape left = batch.empty() && !rows.empty() ? heights : join(samples, {element_count(heights)});
  const Value product =
      matmul(reshape(arranged(a, join(join(batch, rows), inner)), join(left, {depth})),
             reshape(arranged(b, join(join(batch, inner), columns)), join(samples, {depth, element_count(widths)})));
  return {reshape(product, join(join(samples, heights), widths)), labels};
}

class Einsum {
 public:
  explicit Einsum(const Call& op) {
    std::string equation = op.string_attr("equation");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    const std::string_view left = std::string_view(equation).substr(0, arrow);
    read_terms(left, op.inputs());
    const Int unnamed = extents_.empty() ? 0 : std::max<Int>(-extents_.begin()->first, 0);
    if (arrow == std::string::npos) {
      for (const auto& [label, extent] : extents_) {
        if (label < 0 || std::ranges::count(left, label) == 1) result_.push_back(label);
      }
    } else {
      result_ = parse(equation.substr(arrow + 2), unnamed);
    }
    for (const Int label : result_) {
      require(extents_.contains(label) && std::ranges::count(result_, label) == 1,
              "each output subscript must appear in an input, and only once in the output");
    }
  }

  Value evaluate() && {
    for (Term& term : terms_) term = without_broadcast_axes(term);
    for (Term& term : terms_) term = summed(term, used_only_by(term.labels));
    while (terms_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      Term a = terms_[first];
      Term b = terms_[second];
      if (a.x.is_constant() && !b.x.is_constant()) std::swap(a, b);  // only a right factor is packed in advance
      terms_[first] = contract(a, b, used_only_by(join(a.labels, b.labels)));
      terms_.erase(terms_.begin() + second);
    }
    return arranged(terms_[0], result_);
  }

 private:
  void read_terms(std::string_view subscripts, const Values& inputs) {
    constexpr Int kMostTerms = 64;
    const Int count = std::ranges::count(subscripts, ',') + 1;
    require(count == std::ssize(inputs), "the equation has {} terms, for {} inputs", count, inputs.size());
    require_supported(count <= kMostTerms, "more than {} inputs are not supported", kMostTerms);
    for (const Value x : inputs) {
      const std::string_view own = subscripts.substr(0, subscripts.find(','));
      subscripts.remove_prefix(std::min(own.size() + 1, subscripts.size()));
      const Labels labels = parse(own, std::max<Int>(x.rank() - std::ssize(parse(own, 0)), 0));
      require(std::ssize(labels) == x.rank(), "the subscripts '{}' do not match the rank of {}", own, x.shape());
      for (Int axis = 0; axis < x.rank(); ++axis) {
        Int& extent = extents_.emplace(labels[axis], 1).first->second;
        require(extent == 1 || x.extent(axis) == 1 || x.extent(axis) == extent,
                "axis {} of {} must have size {}, like the other axes with its subscript", axis, x.shape(), extent);
        if (extent == 1) extent = x.extent(axis);
      }
      terms_.push_back(on_diagonals({widened(x), labels}));
    }
  }

  // A term does not depend on a label along which it is broadcast.
  Term without_broadcast_axes(const Term& term) const {
    Labels broadcast = term.labels;
    std::erase_if(broadcast, [&](Int label) { return extents_of(term, {label})[0] == extents_.at(label); });
    return {squeeze(term.x, axes_of(term, broadcast)), without(term.labels, broadcast)};
  }

  // Of the labels of some terms, those that neither the other terms nor the result have.
  Labels used_only_by(const Labels& labels) const {
    Labels found;
    for (const Int label : without(labels, result_)) {
      const auto users = std::ranges::count_if(terms_, [&](const Term& term) { return has(term.labels, label); });
      if (users == std::ranges::count(labels, label) && !has(found, label)) found.push_back(label);
    }
    return found;
  }

  double size_of(const Labels& labels) const {
    double size = 1;
    for (const Int label : labels) size *= static_cast<double>(extents_.at(label));
    return size;
  }

  // Outer products come last. Of the rest, the one that frees the most memory comes first, then the one of least work.
  std::pair<Int, Int> cheapest_pair() const {
    std::pair<Int, Int> best{0, 1};
    std::array<double, 3> least{std::numeric_limits<double>::infinity()};
    for (Int second = 1; second < std::ssize(terms_); ++second) {
      for (Int first = 0; first < second; ++first) {
        const Labels& a = terms_[first].labels;
        const Labels& b = terms_[second].labels;
        const Labels all = join(a, without(b, a));
        const double growth = size_of(without(all, used_only_by(join(a, b)))) - size_of(a) - size_of(b);
        const std::array cost{among(a, b).empty() ? 1.0 : 0.0, growth, size_of(all)};
        if (cost >= least) continue;
        least = cost;
        best = {first, second};
      }
    }
    return best;
  }

  std::vector<Term> terms_;
  std::map<Int, Int> extents_;  // by label
  Labels result_;
};

}  // namespace

void add_einsum(Ops& ops) {
  ops.add("Einsum", [](const Call& op) { return cast(Einsum(op).evaluate(), op.input(0).dtype()); });
}

}  // namespace flatrun::ops::onnx
