#pragma once

#include <cstddef>
#include <cuload/detail/handle.hpp>
#include <cuload/symbols.hpp>

namespace cuload::detail {

class DataBinding;
struct TypeInfo;

enum class Wait : bool { no, yes };

/// A range of bytes in a variable or a buffer: the untyped core of `Global` and `Buffer`.
/// Counts are in elements of `unit` bytes, and every call checks them.
class CULOAD_API Region {
public:
    /// For `bytes`: however many there are, since a reload may change that.
    static constexpr std::size_t whole = ~std::size_t{0};

    Region() = default;
    Region(Handle<DataBinding> binding, std::size_t offset, std::size_t bytes, std::size_t unit) noexcept;

    bool valid() const noexcept;
    std::size_t size() const noexcept { return bytes() / unit_; }
    void* address() const;
    Variable variable() const;
    /// The variable, with the size of this region.
    Variable described() const;
    /// The same, made of the handle's elements where the image tells no type.
    Variable described(const TypeInfo& element) const;
    Region slice(std::size_t first, std::size_t count) const;

    void write(const void* values, std::size_t count, Stream stream, Wait wait) const;
    void read(void* values, std::size_t count, Stream stream, Wait wait) const;
    /// All of it, from or to memory that may be the host's or the device's.
    void write_any(const void* source, Stream stream, Wait wait) const;
    void read_any(void* target, Stream stream, Wait wait) const;
    void fill(const void* value, Stream stream, Wait wait) const;
    void copy_from(const Region& source, Stream stream, Wait wait) const;
    void copy_from(const void* device_source, Stream stream, Wait wait) const;
    void copy_to(const Region& target, Stream stream, Wait wait) const;
    void copy_to(void* device_target, Stream stream, Wait wait) const;

    /// Throws for a default-constructed or moved-from handle.
    DataBinding& binding() const;
    std::size_t offset() const noexcept { return offset_; }
    std::size_t bytes() const noexcept;
    bool is_whole() const noexcept { return bytes_ == whole; }
    /// This region, counted in other elements.
    Region in_units(std::size_t unit) const noexcept { return {binding_, offset_, bytes_, unit}; }
    /// Throws unless `count` elements fill the region exactly, and returns their bytes.
    std::size_t expect_count(std::size_t count) const;

private:
    Handle<DataBinding> binding_;
    std::size_t offset_ = 0;
    std::size_t bytes_ = 0;
    std::size_t unit_ = 1;
};

}  // namespace cuload::detail
