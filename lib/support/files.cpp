#include "support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cuload/limits.hpp>
#include <filesystem>
#include <numeric>
#include <vector>

#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

[[noreturn]] void fail_to_read(std::string_view name, int number) {
    if (contains(name, ".version") && contains(name, ".target")) {
        fail(Cause::io, "PTX text was passed where a file's path belongs",
             "make an Image of it with Image::from_bytes");
    }
    std::string hint = "check the path and its permissions";
    if (number == ENOENT && !name.starts_with('/')) hint = "a relative path starts from " + absolute_path("");
    fail(Cause::io, fmt::format("cannot read {}: {}", excerpt(name), describe_errno(number)), hint);
}

}  // namespace

Descriptor::~Descriptor() {
    if (number_ >= 0) ::close(number_);
}

Blob read_file(const std::string& path, std::size_t max_bytes) {
    const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) fail_to_read(path, errno);
    return read_all(file, path, max_bytes);
}

Blob read_all(const Descriptor& file, std::string_view name, std::size_t max_bytes) {
    struct stat status{};
    if (::fstat(file.get(), &status) != 0) fail_to_read(name, errno);
    const auto expected = static_cast<std::size_t>(status.st_size);
    enforce_limit(expected, max_bytes, name, "the size in bytes", "file_bytes");

    BlobWriter writer{expected + 1};  // the spare byte tells the end from a file that has grown
    std::size_t size = 0;
    while (true) {
        const ssize_t count = ::read(file.get(), writer.data() + size, writer.capacity() - size);
        if (count == 0) return std::move(writer).finish(size);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail_to_read(name, errno);
        size += static_cast<std::size_t>(count);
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
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    if (std::cmp_less(status.st_size, min_bytes) || std::cmp_greater(status.st_size, max_bytes)) return std::nullopt;

    const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    const auto size = static_cast<std::size_t>(status.st_size);
    std::vector<Digest> blocks(std::max<std::size_t>((size + hash_block_bytes - 1) / hash_block_bytes, 1));
    std::atomic<bool> whole = true;
    constexpr std::size_t worth_a_thread = std::size_t{3} << 19;
    threads = static_cast<unsigned>(std::min<std::size_t>(threads, 1 + size / worth_a_thread));
    parallel_for(blocks.size(), threads, [&](std::size_t index) {
        const BlobWriter buffer{hash_block_bytes};
        const std::size_t at = index * hash_block_bytes;
        const ssize_t count = ::pread(file.get(), buffer.data(), hash_block_bytes, static_cast<off_t>(at));
        const std::size_t expected = std::min(size - at, hash_block_bytes);
        if (std::cmp_equal(count, expected)) {
            blocks[index] = hash(to_bytes({buffer.data(), expected}));
        } else {
            whole = false;
        }
    });
    if (!whole) return std::nullopt;
    return std::accumulate(blocks.begin() + 1, blocks.end(), blocks.front(), chain);
}

bool write_all(const Descriptor& file, Bytes bytes) noexcept {
    while (!bytes.empty()) {
        const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return true;
}

bool is_file(const std::string& path) noexcept {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::string absolute_path(std::string_view path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    fs::path result;
    for (const fs::path& part : path.starts_with('/') ? fs::path{path} : fs::current_path(ignored) / path) {
        if (part == "." || part.empty()) continue;
        // Only out of a real folder does ".." lead back to where the path came from.
        const bool steps_back =
            part == ".." && result.filename() != ".." && fs::is_directory(fs::symlink_status(result, ignored));
        result = steps_back ? result.parent_path() : result / part;
    }
    return result;
}

std::string parent_of(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return ".";
    return std::string{path.substr(0, std::max<std::size_t>(slash, 1))};
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

std::string environment(const char* name) {
    const char* const value = std::getenv(name);
    return value == nullptr ? "" : value;
}

}  // namespace cuload::detail
