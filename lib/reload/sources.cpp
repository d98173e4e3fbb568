#include "reload/sources.hpp"

#include <algorithm>

#include "cuda/toolkit.hpp"
#include "jit/includes.hpp"
#include "jit/prepare.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"

namespace cuload::detail {
namespace {

bool is_in_toolkit(const std::string& path) {
    return std::ranges::any_of(toolkit().include_paths,
                               [&](const std::string& folder) { return path.starts_with(folder + '/'); });
}

}  // namespace

std::vector<Dependency> snapshot_sources(const std::vector<Path>& files, const CompileOptions& options,
                                         const std::vector<std::string>& opened) {
    std::vector<Dependency> all;
    for (const Path& file : files) {
        const std::optional<Blob> contents = try_read_file(file.str());
        all.push_back({file.str(), contents ? std::optional{hash(contents->bytes())} : std::nullopt});
        if (!contents || !has_source_ending(file.str())) continue;

        IncludeScan scan{decode_text(*contents).text.text(), file.str(), options, {}};
        for (const std::string& header : opened) {
            if (!is_in_toolkit(header)) scan.add_opened(header);
        }
        for (Dependency& header : scan.dependencies()) all.push_back(std::move(header));
    }
    return all;
}

}  // namespace cuload::detail
