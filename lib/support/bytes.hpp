#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace cuload::detail {

using Bytes = std::span<const std::byte>;

inline std::string_view as_text(Bytes bytes) noexcept {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes to_bytes(std::string_view text) noexcept { return std::as_bytes(std::span{text}); }

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept { return (size + unit - 1) / unit * unit; }

/// Immutable bytes with shared ownership. One more byte past the end can always be read.
class Blob {
public:
    Blob() = default;

    /// For bytes that are never freed and have a NUL after them.
    static Blob unowned(Bytes bytes) noexcept { return {nullptr, bytes}; }
    static Blob copy_of(Bytes bytes);
    static Blob copy_of(std::string_view text) { return copy_of(to_bytes(text)); }

    /// `part` must lie within this blob.
    Blob share(Bytes part) const noexcept { return {owner_, part}; }
    /// This blob, 8-aligned as the driver wants binary images. Copies only if it must.
    Blob aligned() const;
    /// This blob with a NUL after them. Copies only if it must.
    Blob terminated() const;

    Bytes bytes() const noexcept { return view_; }
    std::string_view text() const noexcept { return as_text(view_); }
    std::size_t size() const noexcept { return view_.size(); }

private:
    friend class BlobWriter;
    Blob(std::shared_ptr<const void> owner, Bytes view) noexcept : owner_{std::move(owner)}, view_{view} {}

    std::shared_ptr<const void> owner_;
    Bytes view_ = to_bytes("");
};

/// Storage that becomes a `Blob`. From 1 MiB on it starts as zeros, and pages that are never written cost nothing.
class BlobWriter {
public:
    explicit BlobWriter(std::size_t capacity);

    char* data() const noexcept { return storage_.get(); }
    std::size_t capacity() const noexcept { return capacity_; }
    Blob finish(std::size_t size) &&;

private:
    std::shared_ptr<char> storage_;
    std::size_t capacity_;
};

}  // namespace cuload::detail
