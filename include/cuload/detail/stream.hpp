#pragma once

#include <cuload/detail/api.hpp>
#include <type_traits>

// A null stream means what it means to the file that makes the call. That is told by default arguments, which are
// evaluated in the caller, since the linker gives all files one copy of an inline function's body.

// nvcc defines this for --default-stream per-thread.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define CULOAD_NULL_STREAM ::cuload::detail::NullStream::per_thread
#else
#define CULOAD_NULL_STREAM ::cuload::detail::NullStream::legacy
#endif

namespace cuload::detail {

enum class NullStream : bool { legacy, per_thread };

/// A `Stream`, or a class that converts to one, as a call's argument.
class StreamArgument {
public:
    constexpr StreamArgument(Stream stream = nullptr, NullStream null = CULOAD_NULL_STREAM) noexcept
        : stream_{stream}, null_{null} {}

    template <class Wrapper>
        requires(std::is_class_v<std::remove_cvref_t<Wrapper>> &&
                 !std::is_same_v<std::remove_cvref_t<Wrapper>, StreamArgument> &&
                 std::is_convertible_v<Wrapper, Stream>)
    StreamArgument(Wrapper&& stream, NullStream null = CULOAD_NULL_STREAM)
        : stream_(static_cast<Wrapper&&>(stream)), null_{null} {}

    operator Stream() const noexcept {
        constexpr std::size_t per_thread = 2;  // CU_STREAM_PER_THREAD
        return stream_ == nullptr && null_ == NullStream::per_thread ? reinterpret_cast<Stream>(per_thread) : stream_;
    }

private:
    Stream stream_;
    NullStream null_;
};

/// A call that is given no stream runs on the legacy one, and so after the work of every thread's own.
CULOAD_LOCAL inline constexpr StreamArgument no_stream{nullptr, NullStream::legacy};

}  // namespace cuload::detail
