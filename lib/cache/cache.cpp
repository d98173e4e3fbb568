#include "cache/cache.hpp"

#include <algorithm>

#include "cache/build_lock.hpp"
#include "cache/folder.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/stopwatch.hpp"

namespace cuload::detail {
namespace {

std::string file_of(const CacheFolder& folder, const Digest& key, std::string_view ending) {
    return fmt::format("{}/{}{}", folder.path, key.hex(), ending);
}

std::optional<Artifact> load(const CacheFolder& folder, const Digest& key) {
    const Stopwatch reading;
    const std::string path = file_of(folder, key, ".entry");
    // An entry is code that will run, so only this user's own are trusted.
    const Descriptor file = Descriptor::open_own(path);
    if (!file) return std::nullopt;

    std::optional<Artifact> artifact;
    try {
        artifact = decode_entry(read_all(file, path, Limits{}.file_bytes), key);
    } catch (const Error& error) {
        log(LogLevel::warning, "{}", error.message());
    }
    if (!artifact) {
        log(LogLevel::warning, "dropping the damaged cache entry {}", path);
        std::ignore = remove_file(path);
        return std::nullopt;
    }
    if (!std::ranges::all_of(artifact->dependencies, &Dependency::has_same_content)) return std::nullopt;
    file.touch();  // its time is that of its last use
    log(LogLevel::debug, "cache hit in {:.2f} ms: {}", reading.milliseconds(), path);
    return artifact;
}

/// There is no fsync: after a power cut the checksum rejects whatever did not reach the disk.
void store(const CacheFolder& folder, const Digest& key, const Artifact& artifact) {
    const std::string entry = encode_entry(artifact, key);
    if (entry.size() > folder.max_bytes) return;

    if (const std::error_code error = replace_file(file_of(folder, key, ".entry"), file_of(folder, key, ""), entry)) {
        log(LogLevel::warning, "cannot write to the cache in {}: {}", folder.path, error.message());
    } else {
        folder.note_written(entry.size());
    }
}

}  // namespace

Hasher cache_key(std::string_view job) { return Hasher{}.add(CULOAD_VERSION).add(job); }

void add_to_key(Hasher& key, const std::vector<std::string>& texts) {
    key.add(std::ssize(texts));
    for (const std::string& text : texts) key.add(text);
}

void add_to_key(Hasher& key, const JitOptions& options) {
    key.add(options.optimization.value_or(-1)).add(options.max_registers.value_or(-1));
    key.add(options.line_info ? 1 : 0).add(options.debug ? 1 : 0).add(static_cast<int>(options.backend));
}

void add_to_key(Hasher& key, const Limits& limits) {
    for (const std::size_t limit : {limits.file_bytes, limits.entry_bytes, limits.expanded_bytes, limits.entries,
                                    limits.nesting, limits.name_bytes})
        key.add(static_cast<std::int64_t>(limit));
}

std::optional<Artifact> find_cached(const Digest& key) {
    const CacheFolder folder = CacheFolder::current();
    return folder.enabled ? load(folder, key) : std::nullopt;
}

Artifact cached(const Digest& key, bool enabled, const std::function<Artifact()>& make) {
    const CacheFolder folder = CacheFolder::current();
    if (!enabled || !folder.enabled) return make();
    if (auto hit = load(folder, key)) return *std::move(hit);
    if (!folder.prepare()) return make();

    const BuildLock lock{file_of(folder, key, ".lock")};
    if (auto hit = load(folder, key)) return *std::move(hit);
    Artifact artifact = make();
    if (artifact.why_uncached.empty()) {
        store(folder, key, artifact);
    } else {
        log(LogLevel::debug, "not cached, since {}", artifact.why_uncached);
    }
    return artifact;
}

}  // namespace cuload::detail
