#include "support/files.hpp"

#include <algorithm>
#include <atomic>
#include <cuload/limits.hpp>
#include <filesystem>
#include <numeric>
#include <vector>

#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

[[noreturn]] void fail_to_read(std::string_view name, std::error_code error) {
    if (contains(name, ".version") && contains(name, ".target")) {
        fail(Cause::io, "PTX text was passed where a file's path belongs",
             "make an Image of it with Image::from_bytes");
    }
    std::string hint = "check the path and its permissions";
    if (error == std::errc::no_such_file_or_directory && !name.starts_with('/'))
        hint = "a relative path starts from " + absolute_path("");
    fail(Cause::io, fmt::format("cannot read {}: {}", excerpt(name), error.message()), hint);
}

}  // namespace

Blob read_file(const std::string& path, std::size_t max_bytes) {
    std::error_code error;
    const Descriptor file = Descriptor::open(path, &error);
    if (!file) fail_to_read(path, error);
    return read_all(file, path, max_bytes);
}

std::optional<Blob> read_start(const std::string& path, std::size_t bytes) {
    if (!is_file(path)) return std::nullopt;
    BlobWriter writer{bytes};
    const std::optional<std::size_t> count = Descriptor::open(path).read_at(writer.data(), bytes, 0);
    return count ? std::optional{std::move(writer).finish(*count)} : std::nullopt;
}

Blob read_all(const Descriptor& file, std::string_view name, std::size_t max_bytes) {
    std::error_code error;
    const std::size_t expected = file.size(error);
    if (error) fail_to_read(name, error);
    enforce_limit(expected, max_bytes, name, "the size in bytes", "file_bytes");

    BlobWriter writer{expected + 1};  // the spare byte tells the end from a file that has grown
    std::size_t size = 0;
    while (true) {
        const std::size_t count = file.read(writer.data() + size, writer.capacity() - size, error);
        if (error) fail_to_read(name, error);
        if (count == 0) return std::move(writer).finish(size);
        size += count;
        enforce_limit(size, max_bytes, name, "the size in bytes so far", "file_bytes");
        if (size == writer.capacity()) {
            BlobWriter larger{std::min(2 * size + 4096, max_bytes) + 1};
            std::copy_n(writer.data(), size, larger.data());
            writer = std::move(larger);
        }
    }
}

std::optional<Blob> try_read_file(const std::string& path) {
    if (!is_file(path)) return std::nullopt;
    try {
        return read_file(path, Limits{}.file_bytes);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<Digest> hash_file(const std::string& path, std::size_t min_bytes, std::size_t max_bytes,
                                unsigned threads) {
    const auto size = static_cast<std::size_t>(Stamp::of(path).size);
    if (size < min_bytes || size > max_bytes || !is_file(path)) return std::nullopt;

    const Descriptor file = Descriptor::open(path);
    std::vector<Digest> blocks(std::max<std::size_t>((size + hash_block_bytes - 1) / hash_block_bytes, 1));
    std::atomic<bool> whole = true;
    constexpr std::size_t worth_a_thread = std::size_t{3} << 19;
    threads = static_cast<unsigned>(std::min<std::size_t>(threads, 1 + size / worth_a_thread));
    parallel_for(blocks.size(), threads, [&](std::size_t index) {
        const BlobWriter buffer{hash_block_bytes};
        const std::size_t at = index * hash_block_bytes;
        const std::size_t expected = std::min(size - at, hash_block_bytes);
        if (file.read_at(buffer.data(), hash_block_bytes, at) == expected) {
            blocks[index] = hash(to_bytes({buffer.data(), expected}));
        } else {
            whole = false;
        }
    });
    if (!whole) return std::nullopt;
    return std::accumulate(blocks.begin() + 1, blocks.end(), blocks.front(), chain);
}

std::optional<HashedFile> read_and_hash(const std::string& path, std::size_t min_bytes, std::size_t max_bytes,
                                        unsigned threads) {
    const auto size = static_cast<std::size_t>(Stamp::of(path).size);
    if (size < std::max<std::size_t>(min_bytes, 1) || size > max_bytes || !is_file(path)) return std::nullopt;

    const Descriptor file = Descriptor::open(path);
    BlobWriter writer{size};
    std::vector<Digest> blocks((size + hash_block_bytes - 1) / hash_block_bytes);
    std::atomic<bool> whole = true;
    // A thread takes a huge page, and hashes each block while that is still in its cache.
    constexpr std::size_t share = std::size_t{2} << 20;
    parallel_for((size + share - 1) / share, threads, [&](std::size_t index) {
        for (std::size_t at = index * share; at < std::min(size, (index + 1) * share); at += hash_block_bytes) {
            const std::size_t bytes = std::min(size - at, hash_block_bytes);
            if (file.read_at(writer.data() + at, bytes, at) != bytes) whole = false;
            blocks[at / hash_block_bytes] = hash(to_bytes({writer.data() + at, bytes}));
        }
    });
    if (!whole) return std::nullopt;
    return HashedFile{std::move(writer).finish(size),
                      std::accumulate(blocks.begin() + 1, blocks.end(), blocks.front(), chain)};
}

TemporaryFolder::TemporaryFolder(std::uint64_t room) : folder_{make_temporary_folder(room, is_inert)} {}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    if (!path().empty() && owner_ == process_id()) std::filesystem::remove_all(path(), ignored);
}

}  // namespace cuload::detail
