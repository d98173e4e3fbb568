#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "support/bytes.hpp"

namespace cuload::detail {

/// Bounds-checked, alignment-free access to little-endian data. Reading outside is `Cause::damaged`.
class Reader {
public:
    /// `name` is the file's, for messages, and must outlive the reader.
    Reader(Bytes bytes, std::string_view name) noexcept : bytes_{bytes}, name_{name} {}

    /// `what` names the part being read: "the section table".
    Reader part(std::uint64_t offset, std::uint64_t size, std::string_view what) const;

    template <class T>
    T at(std::uint64_t offset, std::string_view what = "a record") const {
        T value;
        std::memcpy(&value, part(offset, sizeof(T), what).bytes_.data(), sizeof(T));
        return value;
    }

    /// The NUL-terminated string at `offset`.
    std::string_view string_at(std::uint64_t offset) const;

    [[noreturn]] void damaged(std::string_view why) const;

    Bytes bytes() const noexcept { return bytes_; }
    std::size_t size() const noexcept { return bytes_.size(); }
    std::string_view name() const noexcept { return name_; }

private:
    Bytes bytes_;
    std::string_view name_;
};

}  // namespace cuload::detail
