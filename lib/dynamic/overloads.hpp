#pragma once

#include <cuload/image.hpp>
#include <span>

#include "image/types/type.hpp"

namespace cuload::detail {

/// A kernel's parameter, with as much of a type as its image tells.
struct Formal {
    /// `argument 2` where the source's is not known.
    std::string name;
    bool is_named = false;
    /// Such as `const float*`.
    std::string spelling;
    /// Never null. It is opaque where only the size is known.
    TypeRef type;
    /// What it is if it is given an array: its own type, or `void*` for 8 bytes that may be a pointer. Otherwise null.
    TypeRef pointer;
    /// It is or has a pointer that is not const.
    bool writes = false;
};

struct Overload {
    KernelInfo kernel;
    std::vector<Formal> formals;
    /// Of all the parameters, with no gaps.
    std::size_t bytes = 0;
    /// It is known to use `extern __shared__`.
    bool needs_shared = false;

    /// `scale(const float* x, int n)`.
    std::string declaration() const;
};

Overload overload_of(const KernelInfo& kernel);

/// The kernels that a name means: one, or the overloads and the instances of one function. `signature`, as for
/// `Scope::kernel_as`, chooses among them and supplies the types that the image lacks. Throws as a lookup does.
std::vector<Overload> overloads_named(const Image& image, std::string_view name,
                                      const std::optional<std::string>& signature);

/// Whether all that the kernel can change is the memory that its parameters point at directly.
bool changes_only_arguments(const Overload& overload, const Image& image);

/// Never null. It is opaque where only the size is known.
TypeRef type_of(const Variable& variable);

/// A number, as far as it bears on the choice of an overload.
struct NumberFacts {
    bool is_real = false;
    /// That of its own type. As in C++, it is 4 for a plain integer and 8 for a plain real.
    std::size_t size = 0;
};

/// 0 where the type is the number's own, and more the less alike they are.
int conversions(const Type& type, NumberFacts number) noexcept;

/// The places of the lowest counts of conversions. An overload that does not fit has none.
std::vector<std::size_t> best_of(std::span<const std::optional<int>> conversions);

}  // namespace cuload::detail
