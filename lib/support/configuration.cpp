#include "support/configuration.hpp"

#include <atomic>
#include <mutex>

#include "platform/files.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"

namespace cuload {
namespace {

struct ConfigurationMutex : std::mutex {};

std::atomic<bool> is_in_use = false;

}  // namespace

const Configuration& detail::configuration() {
    if (!is_in_use) {
        const std::lock_guard lock{per_process<ConfigurationMutex>()};
        is_in_use = true;
    }
    return immortal<Configuration>();
}

void configure(const Configuration& configuration) {
    using namespace detail;
    const std::lock_guard lock{per_process<ConfigurationMutex>()};
    if (is_in_use) {
        fail(Cause::invalid_argument, "configure was called after a call that has used the toolkit or the cache",
             "call it before any load, compile, check or system_info");
    }
    auto& [toolkit, cache_directory, cache, wheels] = immortal<Configuration>();
    if (const std::string& path = configuration.toolkit.str(); !path.empty())
        toolkit = path == "none" ? path : absolute_path(path);
    if (const std::string& path = configuration.cache_directory.str(); !path.empty())
        cache_directory = absolute_path(path);
    if (const std::string& path = configuration.wheels.str(); !path.empty()) wheels = absolute_path(path);
    if (configuration.cache) cache = configuration.cache;
}

}  // namespace cuload
