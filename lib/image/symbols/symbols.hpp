#pragma once

#include <cuload/symbols.hpp>

namespace cuload::detail {

/// Starts the name of each table through which code reaches variables that lie elsewhere.
inline constexpr std::string_view pointer_table_prefix = "cuload$pointers";

/// The kernel that LLVM adds to run the constructors of globals.
inline constexpr std::string_view constructors_kernel = "nvptx$device$init";

inline bool is_floating(Scalar scalar) noexcept { return scalar == Scalar::f32 || scalar == Scalar::f64; }

/// The order in which every image lists them.
void sort_by_name(Symbols& symbols);

/// Turns what a reader found into what users see: source names, layouts, and a fixed order.
void finish_symbols(Symbols& symbols);

/// `vprintf`, `malloc` and the other calls that stay undefined until the driver loads the code.
bool is_provided_by_driver(std::string_view symbol) noexcept;

/// Whether an undefined symbol is one that libcudadevrt.a would define.
bool is_device_runtime(std::string_view symbol) noexcept;

/// Read-only data that the compiler made, such as a string or a table of its maths library.
bool is_literal(std::string_view symbol) noexcept;
/// By its source name.
bool is_virtual_table(std::string_view name) noexcept;
/// Literals, virtual tables and the like, which the source does not name.
bool is_compiler_made(const Symbol& variable) noexcept;

/// Whether NVIDIA's headers or libraries define what has this source name.
bool is_nvidias(std::string_view name);

/// Whether one could stand in for the other, as long as neither is written.
bool has_same_contents(const Variable& a, const Variable& b) noexcept;

/// Sets `initial`, without the trailing zeros.
void set_initial(Variable& variable, std::vector<std::byte> bytes);

}  // namespace cuload::detail
