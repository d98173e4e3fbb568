#include "jit/source/options.hpp"

#include <fmt/core.h>

#include "support/files.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The value of an option given as `-Ivalue`, `--long=value`, or with the value as the next option, which it takes.
std::optional<std::string> take_value(const std::vector<std::string>& options, std::size_t& at, std::string_view brief,
                                      std::string_view full) {
    const std::string_view option = trim(options[at]);
    for (const std::string_view flag : {full, brief}) {
        if (!option.starts_with(flag)) continue;
        std::string_view value = option.substr(flag.size());
        if (value.starts_with('=')) value.remove_prefix(1);
        return value.empty() && at + 1 < options.size() ? options[++at] : std::string{trim(value)};
    }
    return std::nullopt;
}

}  // namespace

CompileOptions normalised(CompileOptions options) {
    const std::vector<std::string> raw = std::exchange(options.options, {});
    for (std::size_t i = 0; i < raw.size(); ++i) {
        if (const auto folder = take_value(raw, i, "-I", "--include-path")) {
            options.include_paths.emplace_back(*folder);
        } else if (const auto header = take_value(raw, i, "-include", "--pre-include")) {
            options.options.push_back(std::string{pre_include} + (is_file(*header) ? absolute_path(*header) : *header));
        } else if (const auto macro = take_value(raw, i, "-D", "--define-macro")) {
            options.options.push_back("-D" + *macro);
        } else if (const auto name = take_value(raw, i, "-U", "--undefine-macro")) {
            options.options.push_back("-U" + *name);
        } else {
            options.options.push_back(raw[i]);
        }
    }
    for (Path& folder : options.include_paths) folder = absolute_path(folder.str());
    return options;
}

bool is_about_precompiling(std::string_view option) noexcept {
    option = trim(option);
    option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
    return starts_with_any(option, {"pch", "create-pch", "use-pch", "instantiate-templates-in-pch"});
}

std::string as_directive(std::string_view define) {
    const std::size_t equals = define.find('=');
    return fmt::format("#define {} {}\n", define.substr(0, equals),
                       equals == std::string_view::npos ? "1" : define.substr(equals + 1));
}

}  // namespace cuload::detail
