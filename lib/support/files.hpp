#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/bytes.hpp"
#include "support/hash.hpp"

namespace cuload::detail {

/// Owns a file descriptor, which may be invalid.
class Descriptor {
public:
    explicit Descriptor(int number = -1) noexcept : number_{number} {}
    Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    explicit operator bool() const noexcept { return number_ >= 0; }
    int get() const noexcept { return number_; }

private:
    int number_;
};

/// Files are read and never mapped: a mapping faults when an editor or a build truncates the file.
Blob read_file(const std::string& path, std::size_t max_bytes);
/// At most the first `bytes`; empty if `path` is not a regular file that can be read.
std::optional<Blob> read_start(const std::string& path, std::size_t bytes);
/// From the current position to the end. Pipes work too.
Blob read_all(const Descriptor& file, std::string_view name, std::size_t max_bytes);
/// Empty if `path` is not a regular file that can be read.
std::optional<Blob> try_read_file(const std::string& path);

/// Empty unless `path` is a regular file of a size within these bounds, and all of it can be read.
std::optional<Digest> hash_file(const std::string& path, std::size_t min_bytes, std::size_t max_bytes,
                                unsigned threads);

/// Writes a new file. Past the process's limit on file size it fails, where `write` would kill the process.
[[nodiscard]] bool write_all(const Descriptor& file, Bytes bytes) noexcept;
/// Whether the process's limit allows a file of this size.
bool may_write(std::uint64_t bytes) noexcept;

/// What `stat` says of a path. Every write changes it, even one that restores the contents and the date.
struct Stamp {
    /// 0 if there is no such file.
    std::uint64_t inode = 0;
    std::int64_t size = 0;
    std::int64_t modified = 0;
    std::int64_t changed = 0;

    static Stamp of(const std::string& path) noexcept;
    /// The same, but first waits out the clock tick of a change just made, within which a second would not show.
    static Stamp settled(const std::string& path);

    friend bool operator==(const Stamp&, const Stamp&) = default;
};

/// A private folder, removed with all that is in it. Its path holds nothing that a shell would act on.
class TemporaryFolder {
public:
    /// The path is empty if no place has `room` bytes free.
    explicit TemporaryFolder(std::uint64_t room);
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const std::string& path() const noexcept { return path_; }

private:
    std::string path_;
    int owner_;
};

bool is_file(const std::string& path) noexcept;
/// Without resolving links, so that a link which is pointed elsewhere is noticed.
std::string absolute_path(std::string_view path);
/// With every link resolved, as far as the path exists.
std::string real_path(const std::string& path);
std::string_view file_name(std::string_view path) noexcept;
/// "." for a bare file name.
std::string parent_of(std::string_view path);

std::string describe_errno(int number);
/// Empty when unset.
std::string environment(const char* name);

}  // namespace cuload::detail
