// A primitive is a plain struct of attributes with
//   static constexpr std::string_view kName;
//   TensorType infer(const Types& inputs) const;   // or Types, for several results
// `infer` is the one shape-and-dtype rule, and rejects whatever a kernel could not survive. Optionally:
//   static constexpr bool kAnyDType = true;        // it only moves or converts elements. Others get 16-bit floats
//                                                  // widened to float32, so their kernels never see them
//   static constexpr bool kNeverFolded = true;     // even if its inputs are constants
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"
#include "ops/primitives/digest.h"

namespace flatrun::ops {

using Types = std::vector<TensorType>;

// Any primitive, as an immutable value.
class Primitive {
 public:
  template <class P>
    requires requires { P::kName; }
  Primitive(P attributes) : kind_(&kKindOf<P>), attributes_(std::make_shared<P>(std::move(attributes))) {}

  std::string_view name() const { return kind_->name; }
  bool takes_any_dtype() const { return kind_->any_dtype; }
  bool is_never_folded() const { return kind_->never_folded; }
  Types infer(const Types& inputs) const { return kind_->infer(attributes_.get(), inputs); }
  Digest digest() const { return kind_->digest(attributes_.get()); }

  // Null if this is another primitive.
  template <class P>
  const P* as() const {
    return kind_->name == P::kName ? static_cast<const P*>(attributes_.get()) : nullptr;
  }

 private:
  struct Kind {
    std::string_view name;
    bool any_dtype;
    bool never_folded;
    Types (*infer)(const void*, const Types&);
    Digest (*digest)(const void*);
  };

  template <class P>
  static constexpr Kind kKindOf{
      P::kName,
      requires { P::kAnyDType; },
      requires { P::kNeverFolded; },
      [](const void* self, const Types& inputs) { return Types{static_cast<const P*>(self)->infer(inputs)}; },
      [](const void* self) { return digest_of(P::kName, *static_cast<const P*>(self)); },
  };

  const Kind* kind_;
  std::shared_ptr<const void> attributes_;
};

// For shape rules. `what` names the input in the message.
void require_float(const TensorType& type, std::string_view what = "the input");
void require_type(const TensorType& found, const TensorType& expected, std::string_view what);
void require_same_dtype(const TensorType& a, const TensorType& b);
void require_axis(Int axis, const TensorType& type);

}  // namespace flatrun::ops
