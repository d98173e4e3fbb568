#pragma once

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
/// From the current position to the end. Pipes work too.
Blob read_all(const Descriptor& file, std::string_view name, std::size_t max_bytes);
/// Empty if `path` is not a regular file that can be read.
std::optional<Blob> try_read_file(const std::string& path);

/// Empty unless `path` is a regular file of a size within these bounds, and all of it can be read.
std::optional<Digest> hash_file(const std::string& path, std::size_t min_bytes, std::size_t max_bytes,
                                unsigned threads);

[[nodiscard]] bool write_all(const Descriptor& file, Bytes bytes) noexcept;

bool is_file(const std::string& path) noexcept;
/// Without resolving links, so that a link which is pointed elsewhere is noticed.
std::string absolute_path(std::string_view path);
/// "." for a bare file name.
std::string parent_of(std::string_view path);

std::string describe_errno(int number);
/// Empty when unset.
std::string environment(const char* name);

}  // namespace cuload::detail
