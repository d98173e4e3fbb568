#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace cli {

void cache(bool clear, Style style) {
    if (clear) cuload::clear_cache();
    const cuload::CacheInfo info = cuload::cache_info();
    if (style == Style::json) {
        print_json({{"ok", true},
                    {"enabled", info.enabled},
                    {"directory", info.directory},
                    {"entries", info.entries},
                    {"bytes", info.bytes},
                    {"max_bytes", info.max_bytes}});
        return;
    }
    fmt::print("{}{}: {} {}, {} of {}\n", info.directory, info.enabled ? "" : " (off)", info.entries,
               info.entries == 1 ? "entry" : "entries", describe_size(info.bytes), describe_size(info.max_bytes));
}

}  // namespace cli
