#pragma once

#include <cuload/cuload.h>

#include <algorithm>
#include <cstring>
#include <cuload/cuload.hpp>
#include <deque>
#include <functional>
#include <list>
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
    cuload::Configuration configuration{};
    std::vector<cuload::Arch> archs{};
    std::optional<cuload::Version> driver{};
    std::vector<std::string> require{};
    bool all = false;
    bool driver_only = false;
    /// Only where it was given.
    std::optional<int> standard{};
};

namespace cuload::c {

/// A symbol as C sees it, with the storage that it points into.
class Described {
public:
    Described(std::string_view kind, const Symbol& symbol);
    explicit Described(const Variable& variable);
    explicit Described(const KernelInfo& kernel);
    Described(const Described&) = delete;
    Described& operator=(const Described&) = delete;
    ~Described() = default;

    void copy_to(cuload_symbol* target) const;
    std::string name() const { return symbol_.name; }
    const std::vector<std::size_t>& param_sizes() const noexcept { return param_sizes_; }

private:
    const char* keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }
    const cuload_layout* keep(const std::optional<Layout>& layout);

    cuload_symbol symbol_ = CULOAD_SYMBOL_INIT;
    std::list<std::string> texts_;
    std::list<std::vector<cuload_field>> fields_;
    std::list<cuload_layout> layouts_;
    std::vector<std::size_t> param_sizes_;
    std::vector<std::size_t> param_offsets_;
    std::vector<const char*> param_types_;
    std::vector<const cuload_layout*> param_layouts_;
};

/// The answers of a handle that can change, each of which must last as long as the handle.
template <class Key, class Answer = Key>
class Answers {
public:
    template <class From>
    const Answer& keep(const Key& key, const From& from) {
        const std::lock_guard lock{mutex_};
        if (given_.empty() || last_ != key) given_.emplace_back(from);
        last_ = key;
        return given_.back();
    }

private:
    std::mutex mutex_;
    Key last_{};
    std::list<Answer> given_;
};

}  // namespace cuload::c

struct cuload_image {
    explicit cuload_image(const cuload::Image& given);

    const std::deque<cuload::c::Described>& symbols() const;

    cuload::Image image;
    std::string warnings;
    std::string compiled_by;

private:
    mutable std::mutex mutex_;
    mutable std::optional<std::deque<cuload::c::Described>> symbols_;
};

struct cuload_module {
    std::shared_ptr<const cuload::Scope> scope;
    /// Empty for the program's own code.
    std::function<void*()> native{};
    mutable cuload::c::Answers<std::string> logs{};
};

struct cuload_global {
    cuload::Global<std::byte[]> bytes;
    /// What a reload can change.
    using Facts = std::tuple<std::size_t, cuload::Space, cuload::Scalar, std::string, std::optional<cuload::Layout>>;
    mutable cuload::c::Answers<Facts, cuload::c::Described> symbols{};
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

/// Writes as much of `ours` as the caller's struct has room for. The oldest release's is `least` bytes long.
template <class Struct>
void copy_out(Struct ours, Struct* theirs, std::size_t least, std::string_view what, std::string_view macro) {
    ours.struct_size = given(theirs, what)->struct_size;
    if (ours.struct_size < least)
        refuse("the struct_size of the " + std::string{what} + " is not set", "start from " + std::string{macro});
    std::memcpy(theirs, &ours, std::min(ours.struct_size, sizeof ours));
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
