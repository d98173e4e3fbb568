#pragma once

#include <cuload/detail/members.hpp>
#include <cuload/embedded.hpp>
#include <cuload/global.hpp>
#include <cuload/kernel.hpp>
#include <initializer_list>

namespace cuload {

namespace detail {

class Slot;

struct VariableType {
    const char* spelling = nullptr;
    /// The whole size or, where the length comes from the image, what it must be a multiple of.
    std::size_t size = 0;
    bool unbounded = false;
    /// `std::byte` views any variable.
    bool raw = false;
    TypeInfo element{};
};

template <class T, class Element = std::remove_all_extents_t<T>>
CULOAD_LOCAL inline constexpr VariableType variable_type{
    .spelling = spelling<T>(),
    .size = type_info<std::conditional_t<std::is_unbounded_array_v<T>, std::remove_extent_t<T>, T>>.size,
    .unbounded = std::is_unbounded_array_v<T>,
    .raw = std::is_same_v<Element, std::byte>,
    .element = type_info<Element>,
};

template <class... Params>
constexpr std::array<TypeInfo, sizeof...(Params)> parameter_types(void (* /*kernel*/)(Params...)) noexcept {
    return {type_info<Params>...};
}

enum class Miss : bool { throws, empty };

/// `cudaMemcpyKind`, which a header without CUDA's cannot name.
template <class T>
concept CopyKind = std::is_enum_v<T>;

}  // namespace detail

/// The lookups that `Module`, `Plugin`, `Program` and `Borrowed` share. A name is the source's (`cfg::gain`,
/// `fill<float, 4>`, `twice(int*)`, or any unambiguous tail of one) or the mangled one. Where a variable's layout is
/// known, the name may go on to a member or an element: `scene.lamps[2].power`. Types are checked here, once. A lookup
/// throws `not_found`, `ambiguous`, `type_mismatch` or, for an index, `out_of_range`; and with `on_demand`, whatever
/// compiling does.
class CULOAD_API Scope {
public:
    template <class T>
    Global<T> global(std::string_view name) const {
        return Global<T>{bind_variable(name, detail::variable_type<T>, detail::Miss::throws).value()};
    }

    /// Empty if nothing has that name. An ambiguous name or a wrong type still throws.
    template <class T>
    std::optional<Global<T>> find_global(std::string_view name) const {
        if (auto region = bind_variable(name, detail::variable_type<T>, detail::Miss::empty)) return Global<T>{*region};
        return std::nullopt;
    }

    template <class Signature>
    Kernel<Signature> kernel(std::string_view name) const {
        const auto types = detail::parameter_types(static_cast<Signature*>(nullptr));
        return Kernel<Signature>{bind_kernel(name, types, detail::Miss::throws)};
    }

    template <class Signature>
    std::optional<Kernel<Signature>> find_kernel(std::string_view name) const {
        const auto types = detail::parameter_types(static_cast<Signature*>(nullptr));
        if (auto binding = bind_kernel(name, types, detail::Miss::empty)) return Kernel<Signature>{binding};
        return std::nullopt;
    }

    /// For a kernel whose parameters are known only at run time. No type is checked.
    AnyKernel any_kernel(std::string_view name) const;

    /// With types that are known only at run time, spelt as docs/c.md describes: `float[4]` or `{float, int}` for a
    /// variable, and `const float*, int` for the parameters of a kernel. A wrong spelling is `invalid_argument`.
    Global<std::byte[]> global_as(std::string_view name, std::string_view type) const;
    AnyKernel kernel_as(std::string_view name, std::string_view parameters) const;

    /// With a name from `cuload embed`, a wrong type does not compile.
    template <class T, std::size_t Bytes, Scalar Type>
    Global<T> global(VariableName<Bytes, Type> name) const {
        detail::expect_variable<T, Bytes, Type>();
        return global<T>(name.symbol);
    }

    template <class T, std::size_t Bytes, Scalar Type, class Offsets>
    Global<T> global(WithOffsets<VariableName<Bytes, Type>, Offsets> name) const {
        Offsets::template expect<std::remove_all_extents_t<T>, 0>();
        return global<T>(VariableName<Bytes, Type>{name});
    }

    template <class Signature, class... Params>
    Kernel<Signature> kernel(KernelName<Params...> name) const {
        detail::expect_signature(static_cast<Signature*>(nullptr), name);
        return kernel<Signature>(name.symbol);
    }

    /// `cudaMemcpyToSymbol` and `cudaMemcpyFromSymbol`, by name. The other side may be host or device memory, and a
    /// range past the variable's end throws `out_of_range`. Without a stream they are ordered as those calls are, and
    /// with one as `Global`'s are. A captured `write_async` keeps a snapshot, and so refuses a pinned source, which the
    /// runtime's call would read at each replay.
    void write(std::string_view name, const void* source, std::size_t bytes, std::size_t offset = 0,
               detail::StreamArgument stream = detail::no_stream) const;
    void read(std::string_view name, void* target, std::size_t bytes, std::size_t offset = 0,
              detail::StreamArgument stream = detail::no_stream) const;
    void write_async(std::string_view name, const void* source, std::size_t bytes, std::size_t offset,
                     detail::StreamArgument stream) const;
    void read_async(std::string_view name, void* target, std::size_t bytes, std::size_t offset,
                    detail::StreamArgument stream) const;

    /// Those four with a `cudaMemcpyKind` in its usual place. The pointer itself tells the direction.
    void write(std::string_view name, const void* source, std::size_t bytes, std::size_t offset,
               detail::CopyKind auto /*kind*/) const {
        write(name, source, bytes, offset);
    }
    void read(std::string_view name, void* target, std::size_t bytes, std::size_t offset,
              detail::CopyKind auto /*kind*/) const {
        read(name, target, bytes, offset);
    }
    void write_async(std::string_view name, const void* source, std::size_t bytes, std::size_t offset,
                     detail::CopyKind auto /*kind*/, detail::StreamArgument stream = {}) const {
        write_async(name, source, bytes, offset, stream);
    }
    void read_async(std::string_view name, void* target, std::size_t bytes, std::size_t offset,
                    detail::CopyKind auto /*kind*/, detail::StreamArgument stream = {}) const {
        read_async(name, target, bytes, offset, stream);
    }

    /// With `on_demand`, starts to compile these kernels, or all of them, on other threads, and returns at once.
    /// A wrong name throws here, and bad PTX at the lookup. Without `on_demand` there is nothing left to compile.
    void prefetch() const;
    void prefetch(const std::vector<std::string>& kernels) const;
    void prefetch(std::initializer_list<std::string_view> kernels) const;

    /// The code as it was handed to the driver. References into it last as long as this scope. A plugin's last
    /// through three more reloads; copy the image to keep it for longer.
    const Image& image() const&;
    Image image() const&&;
    /// What the compilers and the linker said. The driver says nothing of PTX that it finds in its own cache.
    std::string log() const;
    std::vector<std::string> warnings() const;
    /// The `CUcontext`.
    CUctx_st* context() const;

    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

protected:
    explicit Scope(detail::Handle<detail::Slot> slot) noexcept;
    /// For the program's own code, whose slot depends on the current context. `caller` is any address in the binary
    /// that asks.
    explicit Scope(const void* caller) noexcept;
    Scope(Scope&&) noexcept = default;
    Scope& operator=(Scope&&) noexcept = default;
    ~Scope() = default;

    /// Throws after a move.
    detail::Handle<detail::Slot> slot() const;
    detail::Region bytes_of(std::string_view name, std::size_t offset, std::size_t bytes) const;

    const void* caller_ = nullptr;

private:
    std::optional<detail::Region> bind_variable(std::string_view name, const detail::VariableType& type,
                                                detail::Miss miss) const;
    detail::Handle<detail::KernelBinding> bind_kernel(std::string_view name, std::span<const detail::TypeInfo> types,
                                                      detail::Miss miss) const;

    detail::Handle<detail::Slot> slot_;
};

}  // namespace cuload
