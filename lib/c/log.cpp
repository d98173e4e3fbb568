#include "handles.hpp"

using namespace cuload;
using namespace cuload::c;

bool cuload_set_log_sink(cuload_log_sink sink, void* data, const char* level, cuload_error** error) {
    // Indexed by `LogLevel`.
    static constexpr const char* names[] = {"debug", "info", "warning", "error", "off"};
    return guarded(error, [&] {
        if (sink == nullptr) return set_log_sink({});
        const std::string_view wanted = level != nullptr ? level : "warning";
        const auto* const named = std::ranges::find(names, wanted);
        if (named == std::end(names))
            refuse("there is no log level called '" + std::string{wanted} + "'",
                   "give debug, info, warning, error or off");
        const auto forward = [=](LogLevel each, std::string_view message) {
            sink(names[static_cast<std::size_t>(each)], std::string{message}.c_str(), data);
        };
        set_log_sink(forward, static_cast<LogLevel>(named - names));
    });
}
