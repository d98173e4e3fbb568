#pragma once

#include <cuload/cuload.h>

#include <cuload/cuload.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <variant>

// What the C interface's handles hold, and how its calls keep exceptions in.

// NOLINTBEGIN(readability-identifier-naming): C's names
struct cuload_error {
    cuload::Error error;
    std::string cause{to_string(error.cause())};
};

struct cuload_options {
    cuload::PluginOptions plugin{};
    std::vector<cuload::Arch> archs{};
    std::optional<cuload::Version> driver{};
    std::vector<std::string> require{};
    bool all = false;
};

namespace cuload::c {

/// A symbol as C sees it, with the storage that it points into.
class Described {
public:
    Described(std::string_view kind, const Symbol& symbol) : kind_{kind}, name_{symbol.name}, symbol_{symbol.symbol} {}
    explicit Described(const Variable& variable);
    explicit Described(const KernelInfo& kernel);

    void copy_to(cuload_symbol* target) const;
    const std::string& name() const noexcept { return name_; }
    const std::vector<std::size_t>& param_sizes() const noexcept { return param_sizes_; }

private:
    std::string kind_;
    std::string name_;
    std::string symbol_;
    std::string space_;
    std::string type_;
    std::vector<std::size_t> param_sizes_;
    cuload_symbol numbers_ = CULOAD_SYMBOL_INIT;
};

}  // namespace cuload::c

struct cuload_image {
    explicit cuload_image(const cuload::Image& given);

    const std::vector<cuload::c::Described>& symbols() const;

    cuload::Image image;
    std::string warnings;

private:
    mutable std::mutex mutex_;
    mutable std::optional<std::vector<cuload::c::Described>> symbols_;
};

struct cuload_module {
    std::shared_ptr<const cuload::Scope> scope;
};

struct cuload_global {
    cuload::Global<std::byte[]> bytes;
};

struct cuload_kernel {
    cuload::AnyKernel kernel;
    /// A reload cannot change the sizes of a live kernel's parameters.
    cuload::c::Described described{kernel.info()};
};

struct cuload_plugin {
    std::shared_ptr<cuload::Plugin> plugin;
};

struct cuload_event {
    std::optional<cuload_error> error;
    std::string message;
    std::uint64_t generation;
    std::map<std::string, std::string, std::less<>> lists;
};
// NOLINTEND(readability-identifier-naming)

namespace cuload::c {

[[noreturn]] void refuse(const std::string& message, const std::string& hint);

/// Refuses a null pointer. `what` is the parameter's name.
template <class T>
T* given(T* pointer, std::string_view what) {
    if (pointer == nullptr) refuse(std::string{what} + " is null", "check the result of the call that was to make it");
    return pointer;
}

/// An array may be null if it is empty.
template <class T>
std::span<T> given(T* items, std::size_t count, std::string_view what) {
    return {count == 0 ? items : given(items, what), count};
}

std::vector<Path> paths_of(const char* const* paths, std::size_t count);
std::string lines_of(const std::vector<std::string>& items);

/// The defaults for null.
const cuload_options& or_defaults(const cuload_options* options);

/// Hands the exception in flight to the caller. Call it only inside a handler.
void report(cuload_error** error) noexcept;

/// What `call` returns, or true if that is nothing; and null or false if it throws.
template <class Call>
auto guarded(cuload_error** error, Call call) noexcept {
    constexpr bool gives_nothing = std::is_void_v<decltype(call())>;
    try {
        if constexpr (gives_nothing) {
            call();
            return true;
        } else {
            return call();
        }
    } catch (...) {
        report(error);
        return std::conditional_t<gives_nothing, bool, decltype(call())>{};
    }
}

}  // namespace cuload::c
