#pragma once

#include <cuload/detail/members.hpp>
#include <cuload/image.hpp>

// The types that headers from `cuload embed` are made of.

namespace cuload {

/// An image in the program's own data. `data` is 8-aligned, is followed by a NUL, and is never freed.
struct CULOAD_API EmbeddedImage {
    const char* data;
    std::size_t size;
    const char* name;
    /// Of large PTX: a hash of the text, which spares a load from reading it.
    const char* key = nullptr;

    /// Copies nothing.
    operator Image() const;
};

/// A variable's name with its size and type, so that a lookup can be checked while compiling.
template <std::size_t Bytes, Scalar Type>
struct VariableName {
    const char* symbol;
};

template <std::size_t Bytes, Scalar Type>
struct Param {};

/// A `VariableName` or a `Param` of a struct whose members are known. `Offsets::expect<T, 0>()` does not compile if
/// `T` has a member of the same name at another offset.
template <class Name, class Offsets>
struct WithOffsets : Name {};

/// A kernel's name with a `Param` for each of its parameters.
template <class... Params>
struct KernelName {
    const char* symbol;
};

namespace detail {

// The compiler prints these templates' arguments beside the failed assertion, which shows both sides.

template <std::size_t HostBytes, std::size_t DeviceBytes>
constexpr void expect_variable_size() noexcept {
    static_assert(HostBytes == DeviceBytes, "cuload: the host type's size differs from the variable's");
}

template <class Host, std::size_t DeviceBytes, Scalar DeviceType>
constexpr void expect_variable() noexcept {
    using Element = std::remove_all_extents_t<Host>;
    if constexpr (std::is_unbounded_array_v<Host>) {
        static_assert(DeviceBytes % type_info<std::remove_extent_t<Host>>.size == 0,
                      "cuload: the variable is not a whole number of these elements");
    } else {
        expect_variable_size<type_info<Host>.size, DeviceBytes>();
    }
    static_assert(std::is_same_v<Element, std::byte> || agrees(kind_of<Element>(), type_info<Element>.size, DeviceType),
                  "cuload: the host type and the variable disagree on float against integer");
}

template <class Host, std::size_t DeviceBytes, Scalar DeviceType>
constexpr void expect_parameter(Param<DeviceBytes, DeviceType> /*device*/) noexcept {
    static_assert(type_info<Host>.size == DeviceBytes, "cuload: a parameter's size differs from the kernel's");
    static_assert(type_info<Host>.size != DeviceBytes || agrees(kind_of<Host>(), DeviceBytes, DeviceType),
                  "cuload: a parameter and the kernel disagree on float against integer");
}

template <class Host, class Device, class Offsets>
constexpr void expect_parameter(WithOffsets<Device, Offsets> /*device*/) noexcept {
    expect_parameter<Host>(Device{});
    Offsets::template expect<Host, 0>();
}

template <class... Host, class... Device>
constexpr void expect_signature(void (* /*host*/)(Host...), KernelName<Device...> /*device*/) noexcept {
    static_assert(sizeof...(Host) == sizeof...(Device), "cuload: the number of parameters differs from the kernel's");
    if constexpr (sizeof...(Host) == sizeof...(Device)) (expect_parameter<Host>(Device{}), ...);
}

}  // namespace detail
}  // namespace cuload
