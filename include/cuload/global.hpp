#pragma once

#include <cuload/detail/argument.hpp>
#include <cuload/detail/host_range.hpp>
#include <cuload/detail/region.hpp>
#include <cuload/detail/stream.hpp>
#include <initializer_list>
#include <new>
#include <vector>

// Order, for everything in this header:
//   f(...)                runs on the legacy default stream, and returns when it is done
//   f(..., stream)        runs after that stream's work, and returns when it is done
//   f_async(..., stream)  is queued on that stream, and can be captured
// They throw `out_of_range` for a wrong length, `invalid_argument` for a handle that is not valid or a call that would
// wait inside a capture, and `context_lost` or `driver` for what the driver reports.

namespace cuload {

template <class T>
class Global;

namespace detail {

/// What every kind of device memory can do. `T` is one element.
template <class T>
class DeviceMemory {
    static_assert(copies_as_bytes<T>, "cuload: device memory holds only trivially copyable types");
    static_assert(!std::is_const_v<T>, "cuload: name the type without const; a __constant__ variable is writable");

public:
    DeviceMemory() = default;
    explicit DeviceMemory(Region region) noexcept : region_{static_cast<Region&&>(region)} {}

    /// False for a handle that is empty, or that a reload detached. Using such a handle throws.
    bool valid() const noexcept { return region_.valid(); }

    /// The device address. That of a plugin's variable changes with each reload.
    /// A `__constant__` variable that was loaded `on_demand` has none, which is `invalid_argument`.
    T* address() const { return static_cast<T*>(region_.address()); }

    /// From another `Global` or `Buffer` of the same length.
    void copy_from(const DeviceMemory& source, StreamArgument stream = no_stream) const {
        region_.copy_from(source.region_, stream, Wait::yes);
    }
    void copy_from_async(const DeviceMemory& source, StreamArgument stream) const {
        region_.copy_from(source.region_, stream, Wait::no);
    }

    /// To the start of another `Global` or `Buffer`, which must be at least as long.
    void copy_to(const DeviceMemory& target, StreamArgument stream = no_stream) const {
        region_.copy_to(target.region_, stream, Wait::yes);
    }
    void copy_to_async(const DeviceMemory& target, StreamArgument stream) const {
        region_.copy_to(target.region_, stream, Wait::no);
    }

    /// From or to device memory that has room for all of this, which cannot be checked.
    void copy_from(const T* source, StreamArgument stream = no_stream) const {
        region_.copy_from(source, stream, Wait::yes);
    }
    void copy_from_async(const T* source, StreamArgument stream) const { region_.copy_from(source, stream, Wait::no); }
    void copy_to(T* target, StreamArgument stream = no_stream) const { region_.copy_to(target, stream, Wait::yes); }
    void copy_to_async(T* target, StreamArgument stream) const { region_.copy_to(target, stream, Wait::no); }

    /// For the library's own use.
    const Region& region() const noexcept { return region_; }

private:
    Region region_;
};

/// What arrays can do. Ranges must cover the whole array; `slice` names a part.
template <class T>
class DeviceArray : public DeviceMemory<T> {
public:
    using DeviceMemory<T>::DeviceMemory;
    using DeviceMemory<T>::region;

    std::size_t size() const noexcept { return region().size(); }

    Global<T[]> slice(std::size_t first, std::size_t count) const { return Global<T[]>{region().slice(first, count)}; }

    template <HostRange<T> Range = std::initializer_list<T>>
    void write(const Range& values, StreamArgument stream = no_stream) const {
        region().write(std::data(values), count_of<T>(values), stream, Wait::yes);
    }

    /// `values` may die on return. Past 1 MiB the driver may wait for the stream.
    template <HostRange<T> Range = std::initializer_list<T>>
    void write_async(const Range& values, StreamArgument stream) const {
        region().write(std::data(values), count_of<T>(values), stream, Wait::no);
    }

    std::vector<T> read(StreamArgument stream = no_stream) const {
        if constexpr (std::is_same_v<T, bool>) {
            std::vector<unsigned char> bytes(size());
            region().read(bytes.data(), bytes.size(), stream, Wait::yes);
            return {bytes.begin(), bytes.end()};
        } else {
            std::vector<T> values(size());
            region().read(values.data(), values.size(), stream, Wait::yes);
            return values;
        }
    }

    template <MutableHostRange<T> Range>
    void read_into(Range&& values, StreamArgument stream = no_stream) const {
        region().read(std::data(values), count_of<T>(values), stream, Wait::yes);
    }

    /// `values` must outlive the copy. Unless it is pinned, the driver waits for the stream.
    template <MutableHostRange<T> Range>
    void read_async(Range&& values, StreamArgument stream) const {
        region().read(std::data(values), count_of<T>(values), stream, Wait::no);
    }

    void fill(const T& value, StreamArgument stream = no_stream) const { region().fill(&value, stream, Wait::yes); }
    void fill_async(const T& value, StreamArgument stream) const { region().fill(&value, stream, Wait::no); }
};

}  // namespace detail

/// A `__device__`, `__constant__` or `__managed__` variable. Cheap to copy; keeps its module loaded.
template <class T>
class Global : public detail::DeviceMemory<T> {
public:
    using detail::DeviceMemory<T>::DeviceMemory;
    using detail::DeviceMemory<T>::region;

    Variable info() const { return region().variable(); }

    void write(const T& value, detail::StreamArgument stream = detail::no_stream) const {
        region().write(&value, 1, stream, detail::Wait::yes);
    }

    /// `value` may die on return. A capture keeps a snapshot, which every replay writes again.
    void write_async(const T& value, detail::StreamArgument stream) const {
        region().write(&value, 1, stream, detail::Wait::no);
    }

    T read(detail::StreamArgument stream = detail::no_stream) const {
        // Through bytes, since T need not have a default constructor.
        alignas(T) std::array<std::byte, sizeof(T)> bytes;  // NOLINT(bugprone-sizeof-expression)
        region().read(bytes.data(), 1, stream, detail::Wait::yes);
        return static_cast<T&&>(*std::launder(reinterpret_cast<T*>(bytes.data())));
    }

    /// `value` must outlive the copy. Unless it is pinned, the driver waits for the stream.
    void read_async(T& value, detail::StreamArgument stream) const {
        region().read(&value, 1, stream, detail::Wait::no);
    }
};

/// An array whose length comes from the image, and follows a migration. Rows are flattened: an element is never itself
/// an array.
template <class T>
class Global<T[]> : public detail::DeviceArray<std::remove_all_extents_t<T>> {
public:
    using detail::DeviceArray<std::remove_all_extents_t<T>>::DeviceArray;

    Variable info() const { return this->region().variable(); }
};

/// An array whose length was checked at lookup.
template <class T, std::size_t N>
class Global<T[N]> : public Global<T[]> {
public:
    using Global<T[]>::Global;
};

}  // namespace cuload
