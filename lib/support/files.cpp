#include "support/files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cuload/limits.hpp>
#include <filesystem>
#include <numeric>
#include <thread>
#include <vector>

#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::int64_t second = 1'000'000'000;

std::int64_t nanoseconds(const timespec& time) { return time.tv_sec * second + time.tv_nsec; }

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

std::optional<Blob> read_start(const std::string& path, std::size_t bytes) {
    if (!is_file(path)) return std::nullopt;
    const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    BlobWriter writer{bytes};
    const ssize_t count = ::pread(file.get(), writer.data(), bytes, 0);
    if (count < 0) return std::nullopt;
    return std::move(writer).finish(static_cast<std::size_t>(count));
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

bool may_write(std::uint64_t bytes) noexcept {
    rlimit limit{};
    return ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

bool write_all(const Descriptor& file, Bytes bytes) noexcept {
    if (!may_write(bytes.size())) {
        errno = EFBIG;
        return false;
    }
    while (!bytes.empty()) {
        const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return true;
}

Stamp Stamp::of(const std::string& path) noexcept {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return {};
    return {status.st_ino, status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

Stamp Stamp::settled(const std::string& path) {
    const Stamp stamp = of(path);
    // File systems that keep no fractions count in steps of up to two seconds. A date far ahead is another clock's.
    const std::int64_t tick_end = stamp.changed + (stamp.changed % second == 0 ? 2 * second : 0);
    for (timespec now{}; ::clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
        if (nanoseconds(now) > tick_end || stamp.changed - nanoseconds(now) > second / 50) break;
        std::this_thread::sleep_for(std::chrono::microseconds{500});
    }
    return stamp;
}

TemporaryFolder::TemporaryFolder(std::uint64_t room) : owner_{::getpid()} {
    for (const std::string& parent : {environment("TMPDIR"), std::string{"/tmp"}, std::string{"/dev/shm"}}) {
        std::string pattern = parent + "/cuload-XXXXXX";
        struct statvfs status{};
        const bool suits = parent.starts_with('/') && is_inert(parent) && may_write(room) &&
                           ::statvfs(parent.c_str(), &status) == 0 && status.f_bavail * status.f_frsize >= room;
        if (!suits || ::mkdtemp(pattern.data()) == nullptr) continue;
        path_ = pattern;
        return;
    }
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    if (!path_.empty() && owner_ == ::getpid()) std::filesystem::remove_all(path_, ignored);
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

std::string real_path(const std::string& path) {
    std::error_code error;
    const std::string resolved = std::filesystem::weakly_canonical(path, error);
    return error ? path : resolved;
}

std::string_view file_name(std::string_view path) noexcept { return path.substr(path.rfind('/') + 1); }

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
