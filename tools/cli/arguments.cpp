#include "arguments.hpp"

#include <fmt/core.h>

#include <cstring>

namespace cli {
namespace {

using cuload::Scalar;

[[noreturn]] void refuse(const std::string& message) {
    throw cuload::Error{cuload::Cause::invalid_argument,
                        message,
                        {.hint = "give one --arg for each parameter: a number, TYPE:V,... for a struct, or a buffer "
                                 "such as f32[256] or s32[]=1,2,3"}};
}

Argument buffer_of(std::size_t bytes, const Bytes& contents, const cuload::Placement& placement) {
    Argument argument{.buffer = cuload::Buffer<std::byte>{bytes, placement}};
    argument.buffer.fill(std::byte{0});
    argument.buffer.slice(0, contents.size()).write(contents);
    const void* const address = argument.buffer.data();
    const auto raw = std::as_bytes(std::span{&address, 1});
    argument.value.assign(raw.begin(), raw.end());
    return argument;
}

/// TYPE[COUNT], TYPE[]=V,... or TYPE[COUNT]=V,...
Argument parse_buffer(std::string_view text, const cuload::Placement& placement) {
    const std::size_t open = text.find('[');
    const std::size_t close = text.find(']', open);
    const std::optional<Scalar> type = scalar_named(text.substr(0, open));
    if (!type || close == std::string_view::npos || (close + 1 < text.size() && text[close + 1] != '='))
        refuse(fmt::format("'{}' is not a buffer", text));

    const Bytes contents = close + 1 < text.size() ? parse_values(text.substr(close + 2), *type) : Bytes{};
    std::size_t bytes = contents.size();
    if (close > open + 1) {
        std::uint32_t count = 0;
        std::memcpy(&count, parse_values(text.substr(open + 1, close - open - 1), Scalar::u32).data(), sizeof count);
        bytes = count * size_of(*type);
    }
    if (bytes < contents.size()) refuse(fmt::format("'{}' has more values than elements", text));

    Argument argument = buffer_of(bytes, contents, placement);
    argument.type = *type;
    argument.shown = true;
    return argument;
}

Argument parse_value(std::string_view text, const cuload::Parameter& parameter) {
    std::optional<Scalar> type = parameter.scalar;
    if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
        type = scalar_named(text.substr(0, colon));
        text.remove_prefix(colon + 1);
    }
    if (!type || type == Scalar::unknown)
        refuse(fmt::format("the image does not tell the type of the argument '{0}': write it like f32:{0} or s32:{0}",
                           text));
    return {.value = parse_values(text, *type)};
}

}  // namespace

std::vector<Argument> make_arguments(const cuload::KernelInfo& kernel, const std::vector<std::string>& given,
                                     const cuload::Placement& placement, std::vector<std::string>& warnings) {
    constexpr std::size_t scratch_bytes = std::size_t{1} << 20;
    const std::string count =
        fmt::format("{} takes {} argument{}, but {} --arg {} given", kernel.name, kernel.params.size(),
                    kernel.params.size() == 1 ? "" : "s", given.empty() ? "no" : std::to_string(given.size()),
                    given.size() > 1 ? "were" : "was");
    if (given.size() > kernel.params.size()) refuse(count);

    std::vector<Argument> arguments;
    for (std::size_t i = 0; i < kernel.params.size(); ++i) {
        const cuload::Parameter& parameter = kernel.params[i];
        if (i < given.size()) {
            arguments.push_back(given[i].find('[') != std::string::npos ? parse_buffer(given[i], placement)
                                                                        : parse_value(given[i], parameter));
        } else if (parameter.size == sizeof(void*) && parameter.scalar != Scalar::f64) {
            warnings.push_back(
                fmt::format("parameter {} has no --arg, so it is taken for a pointer and gets 1 MiB of zeros", i + 1));
            arguments.push_back(buffer_of(scratch_bytes, {}, placement));
        } else {
            refuse(count);
        }
        if (arguments.back().value.size() != parameter.size) {
            refuse(fmt::format("parameter {} of {} is {} bytes, and its argument is {}", i + 1, kernel.name,
                               parameter.size, arguments.back().value.size()));
        }
    }
    return arguments;
}

}  // namespace cli
