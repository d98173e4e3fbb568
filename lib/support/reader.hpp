#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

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

    /// Reading in order, from the start: `next` and `take` move a cursor, which the other calls ignore.
    template <class T>
    T next() {
        return at<T>(std::exchange(cursor_, cursor_ + sizeof(T)));
    }
    /// The cursor also passes the padding up to a multiple of `unit`.
    Bytes take(std::uint64_t size, std::size_t unit = 1) {
        return part(std::exchange(cursor_, cursor_ + round_up(size, unit)), size, "a value").bytes();
    }
    /// A number of seven bits to a byte. A negative one is given in two's complement.
    std::uint64_t next_leb128(bool is_signed = false);
    std::size_t cursor() const noexcept { return cursor_; }

    /// The NUL-terminated string at `offset`.
    std::string_view string_at(std::uint64_t offset) const;

    [[noreturn]] void damaged(std::string_view why) const;

    Bytes bytes() const noexcept { return bytes_; }
    std::size_t size() const noexcept { return bytes_.size(); }
    std::string_view name() const noexcept { return name_; }

private:
    Bytes bytes_;
    std::string_view name_;
    std::size_t cursor_ = 0;
};

}  // namespace cuload::detail
