#include "source/compilers/header_trace.hpp"

#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace cuload::detail {
HeaderTrace::HeaderTrace(bool able) {
    constexpr std::uint64_t ample = std::uint64_t{32} << 20;  // NVRTC must not be left to meet a full disk
    if (able && folder_.emplace(ample).path().empty()) folder_.reset();
}

std::optional<std::string> HeaderTrace::option() const {
    if (!folder_) return std::nullopt;
    return "--fdevice-time-trace=" + folder_->path() + "/trace";
}

std::optional<std::vector<std::string>> HeaderTrace::opened_headers() const {
    const std::optional<Blob> file = folder_ ? try_read_file(folder_->path() + "/trace.json") : std::nullopt;
    if (!file) return std::nullopt;
    try {
        std::vector<std::string> headers;
        const auto trace = nlohmann::json::parse(file->text());
        for (const auto& event : trace.at("traceEvents")) {
            if (event.is_object() && event.value("name", "") == "Processing Header File") {
                headers.push_back(event.at("args").at("detail").get<std::string>());
            }
        }
        return headers;
    } catch (const nlohmann::json::exception&) {
        return std::nullopt;
    }
}

}  // namespace cuload::detail
