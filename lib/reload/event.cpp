#include <fmt/core.h>

#include <cuload/plugin.hpp>

#include "support/text.hpp"

namespace cuload {

std::string ReloadEvent::message() const {
    if (error) return fmt::format("reload failed, and generation {} keeps running: {}", generation, error->what());

    std::string text =
        fmt::format("generation {}: compiled in {:.0f} ms, swapped in {:.2f} ms", generation, compile_ms, swap_ms);
    const auto list = [&](std::string_view verb, const std::vector<std::string>& names) {
        if (!names.empty()) text += fmt::format("\n  {}: {}", verb, detail::join(names, ", "));
    };
    list("carried", carried);
    list("migrated", migrated);
    for (const Reset& each : reset) text += fmt::format("\n  reset: {}, as {}", each.name, each.reason);
    list("added", added);
    list("dropped", dropped);
    list("detached", detached);
    for (const std::string& warning : warnings) text += "\n  warning: " + warning;
    return text;
}

}  // namespace cuload
