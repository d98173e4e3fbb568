#pragma once

#include <cstddef>
#include <cstdint>
#include <cuload/detail/api.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuload {

enum class Space { global, constant, managed };

enum class Linkage { local, weak, external };

/// A type as PTX declares it. Compilers write `u32` for `int` too, and nothing for arrays and structs.
enum class Scalar { unknown, u8, u16, u32, u64, s8, s16, s32, s64, f16, f32, f64 };

/// What a value is made of, as C++ sees it. The numbers are stored in images by <cuload/layout.cuh>.
enum class Kind {
    compound = 0,
    floating = 1,
    signed_integer = 2,
    unsigned_integer = 3,
    /// `char` or an enum, which match either sign.
    integer = 4,
    pointer = 5,
    function_pointer = 6,
};

CULOAD_API std::string_view to_string(Space space) noexcept;
CULOAD_API std::string_view to_string(Scalar scalar) noexcept;
CULOAD_API std::string_view to_string(Kind kind) noexcept;

struct Field {
    std::string name{};
    std::size_t offset = 0;
    std::size_t size = 0;
    /// Of one element, where the field is an array.
    Kind kind = Kind::compound;
    std::size_t element_size = 0;

    friend bool operator==(const Field&, const Field&) = default;
};

/// What `CULOAD_LAYOUT` recorded of a variable's type, or of one element where it is an array.
struct Layout {
    std::size_t size = 0;
    std::size_t alignment = 0;
    Kind kind = Kind::compound;
    std::vector<Field> fields{};

    friend bool operator==(const Layout&, const Layout&) = default;
};

struct Symbol {
    /// As the source writes it: `cfg::gain`, `fill<float, 4>(float*)`.
    std::string name{};
    /// As the driver knows it: `_ZN3cfg4gainE`.
    std::string symbol{};
    Linkage linkage = Linkage::external;
    /// The source file that a static belongs to, where the image tells. `front.cu:calls` looks one up by it.
    std::string file{};
};

struct CULOAD_API Variable : Symbol {
    Space space = Space::global;
    std::size_t size = 0;
    Scalar scalar = Scalar::unknown;
    /// The initial value without its trailing zeros. Addresses in it read as zeros.
    std::vector<std::byte> initial{};
    bool initialised_with_address = false;
    /// Device code is seen to keep a function pointer here.
    bool holds_function_pointer = false;
    std::optional<Layout> layout{};
    /// 0 where the image does not tell.
    std::size_t alignment = 0;

    /// `initial`, padded to `size`.
    std::vector<std::byte> initial_value() const;
};

struct Parameter {
    std::size_t size = 0;
    Scalar scalar = Scalar::unknown;
};

struct KernelInfo : Symbol {
    std::vector<Parameter> params{};
};

struct Symbols {
    std::vector<KernelInfo> kernels{};
    std::vector<Variable> variables{};
    /// The `__device__` functions that are defined.
    std::vector<Symbol> functions{};
    /// Used but not defined. What the driver provides, such as `vprintf`, is left out.
    std::vector<Symbol> undefined{};
};

}  // namespace cuload
