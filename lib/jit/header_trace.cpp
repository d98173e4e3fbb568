#include "jit/header_trace.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "cuda/nvrtc.hpp"
#include "support/files.hpp"

namespace cuload::detail {
namespace {

/// NVRTC must not be left to meet a full disk.
bool has_room(const std::string& folder) {
    constexpr std::uint64_t ample = std::uint64_t{32} << 20;
    struct statvfs status{};
    return ::statvfs(folder.c_str(), &status) == 0 && status.f_bavail * status.f_frsize >= ample;
}

}  // namespace

HeaderTrace::HeaderTrace() {
    if (nvrtc_version() < Version{12, 9}) return;
    for (const std::string& parent : {environment("TMPDIR"), std::string{"/tmp"}, std::string{"/dev/shm"}}) {
        std::string pattern = parent + "/cuload-XXXXXX";
        if (!has_room(parent) || ::mkdtemp(pattern.data()) == nullptr) continue;
        folder_ = pattern;
        return;
    }
}

HeaderTrace::~HeaderTrace() {
    if (folder_.empty()) return;
    ::unlink((folder_ + "/trace.json").c_str());
    ::rmdir(folder_.c_str());
}

std::optional<std::string> HeaderTrace::option() const {
    if (folder_.empty()) return std::nullopt;
    return "--fdevice-time-trace=" + folder_ + "/trace";
}

std::optional<std::vector<std::string>> HeaderTrace::opened_headers() const {
    const std::optional<Blob> file = folder_.empty() ? std::nullopt : try_read_file(folder_ + "/trace.json");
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
