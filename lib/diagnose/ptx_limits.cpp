#include <algorithm>
#include <set>

#include "diagnose/ptx_errors.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t large_parameter_limit = 32764;
constexpr std::size_t small_parameter_limit = 4352;
constexpr Version first_with_large_parameters{8, 1};

using Sized = std::pair<std::size_t, std::string>;

std::string largest(std::vector<Sized> items) {
    std::ranges::sort(items, [](const Sized& a, const Sized& b) {
        return a.first != b.first ? a.first > b.first : a.second < b.second;
    });
    const auto line = [](const auto& item) { return fmt::format("{:>8} bytes  {}", item.first, excerpt(item.second)); };
    return "; the largest:" + listed(items, 5, line);
}

}  // namespace

void check_constant_limit(std::span<const Image> inputs, std::string_view name) {
    std::vector<Sized> constants;
    std::set<std::string_view> merged;
    std::size_t total = 0;
    for (const Image& input : inputs) {
        // The outline has the sizes without the cost of demangling every name.
        const Symbols& symbols = input.format() == Format::ptx ? input.data().outline().symbols : input.symbols();
        for (const Variable& variable : symbols.variables) {
            if (variable.space != Space::constant) continue;
            if (variable.linkage == Linkage::weak && !merged.insert(variable.symbol).second) continue;
            constants.emplace_back(variable.size, variable.symbol);
            total += std::min(variable.size, SIZE_MAX - total);
        }
    }
    if (total <= constant_limit) return;
    for (Sized& constant : constants) constant.second = source_name(constant.second);
    fail(Cause::resource_limit,
         fmt::format("{}: its constants take {} bytes, and the limit is {}{}", name, total, constant_limit,
                     largest(std::move(constants))),
         "move the largest from __constant__ to __device__ memory, or split the module");
}

std::optional<std::string> unverifiable_part_of(const Image& ptx) {
    if (!contains(ptx.data().blob.text(), ".samplerref")) return std::nullopt;
    return fmt::format("whether the driver takes the .samplerref in {}, which is for OpenCL; driver 580 refuses it",
                       ptx.name());
}

void check_ptx_limits(const Image& ptx, const Target& target) {
    check_constant_limit({&ptx, 1}, ptx.name());

    const Entry& entry = ptx.entries().front();
    const bool large = entry.ptx_version >= first_with_large_parameters && target.arch.sm() >= 70;
    const std::size_t limit = large ? large_parameter_limit : small_parameter_limit;
    for (const ptx::Statement& kernel : ptx.data().outline().statements) {
        if (kernel.role != ptx::Role::kernel || !kernel.defined || kernel.bytes <= limit) continue;
        const auto& kernels = ptx.data().outline().symbols.kernels;
        std::vector<Sized> parameters;
        for (const Parameter& parameter : std::ranges::find(kernels, kernel.name, &KernelInfo::symbol)->params) {
            parameters.emplace_back(parameter.size, fmt::format("parameter {}", parameters.size() + 1));
        }
        fail(Cause::resource_limit,
             fmt::format("{}: the parameters of {} take {} bytes, and the limit is {}{}", ptx.name(),
                         excerpt(source_name(kernel.name)), kernel.bytes, limit, largest(std::move(parameters))),
             fmt::format("pass the largest by pointer{}",
                         kernel.bytes > large_parameter_limit
                             ? ""
                             : "; or, from sm_70 on, PTX 8.1 (CUDA 12.1) allows 32764 bytes"));
    }
}

}  // namespace cuload::detail
