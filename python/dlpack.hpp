#pragma once

#include <nanobind/ndarray.h>

// The parts of DLPack 1.3's binary interface that nanobind does not declare.

namespace cuload::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

inline constexpr int cuda = nanobind::device::cuda::value;
inline constexpr int cuda_managed = nanobind::device::cuda_managed::value;

/// In a capsule called `dltensor_versioned`. One called `dltensor` starts with the tensor itself.
struct Versioned {
    /// It is read-only, or a copy, whose changes nobody would see.
    static constexpr std::uint64_t not_for_writing = 1 | 2;

    std::uint32_t major;
    std::uint32_t minor;
    void* context;
    void (*deleter)(Versioned*);
    std::uint64_t flags;
    Tensor tensor;
};

/// What a type offers as `__dlpack_c_exchange_api__`. Its calls give 0, or set Python's error.
struct Exchange {
    std::uint32_t major;
    std::uint32_t minor;
    void* unused[4];
    int (*view)(void* object, Tensor* out);
    int (*current_stream)(int device_type, std::int32_t device, void** out);
};

}  // namespace cuload::python::dlpack
