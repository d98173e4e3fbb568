#pragma once

#include <set>

#include "image/image_data.hpp"
#include "jit/source/own_code.hpp"

// NVRTC makes a device variable of each constant of a namespace or a class, such as `constexpr int tile = 16;`, and
// nvcc does not. Kernels have the value compiled in, so a write to such a variable would change nothing.

namespace cuload::detail {

using ConstantNames = std::set<std::string_view>;

/// Their unqualified names, but for any that a real device variable has too.
ConstantNames host_constants_in(const OwnCode& own);

/// The PTX without those of them that nothing refers to. Debug information refers to all.
Image without_host_constants(const Image& ptx, const ConstantNames& names);

}  // namespace cuload::detail
