#pragma once

#include <cuload/global.hpp>

namespace cuload {

/// Writes to many variables of one context, sent to the device together. Only bytes that were set are
/// written; where two sets overlap, the later wins. One thread at a time may use a batch.
class CULOAD_API Batch {
public:
    Batch() = default;
    Batch(Batch&&) noexcept = default;
    Batch& operator=(Batch&&) noexcept = default;
    ~Batch() = default;

    /// The value is copied, so it may die on return. Throws `out_of_range` for a wrong length, and
    /// `invalid_argument` for a handle that is not valid or is of another context.
    template <class T>
        requires(!std::is_array_v<T>)
    Batch& set(const Global<T>& variable, const std::type_identity_t<T>& value) {
        add(variable.region(), &value, 1);
        return *this;
    }

    template <class T, detail::HostRange<T> Range = std::initializer_list<T>>
    Batch& set(const detail::DeviceArray<T>& array, const Range& values) {
        add(array.region(), std::data(values), detail::count_of<T>(values));
        return *this;
    }

    /// Queues the writes on `stream` and empties the batch, which keeps its storage. Can be captured.
    void submit(detail::StreamArgument stream);
    /// Sends the writes on the legacy default stream, and returns when the values are on the device.
    void submit();

    void clear() noexcept;
    /// The number of sets that wait.
    std::size_t size() const noexcept;
    bool empty() const noexcept { return size() == 0; }

private:
    class State;

    void add(const detail::Region& region, const void* values, std::size_t count);

    detail::Handle<State> state_;
};

}  // namespace cuload
