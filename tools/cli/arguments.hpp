#pragma once

#include "values.hpp"

namespace cli {

/// One kernel argument from the command line: a value, or a device buffer and its address.
struct Argument {
    Bytes value{};
    cuload::Buffer<std::byte> buffer{};
    cuload::Scalar type = cuload::Scalar::unknown;
    /// A buffer that the user described, and so wants to see afterwards.
    bool shown = false;
};

/// One for each parameter. Pointers that were not given get a scratch buffer, with a line in `warnings`.
std::vector<Argument> make_arguments(const cuload::KernelInfo& kernel, const std::vector<std::string>& given,
                                     const cuload::Placement& placement, std::vector<std::string>& warnings);

}  // namespace cli
