#include "support/bytes.hpp"

#include <algorithm>
#include <cstdint>

#include "platform/memory.hpp"
#include "support/error.hpp"

namespace cuload::detail {

BlobWriter::BlobWriter(std::size_t capacity) : storage_{allocate(capacity + 1)}, capacity_{capacity} {
    if (!storage_) {
        fail(Cause::too_large, fmt::format("there is not enough memory for {} bytes", capacity),
             "raise the process's memory limit, or use a smaller file");
    }
}

Blob BlobWriter::finish(std::size_t size) && {
    data()[size] = '\0';
    const Bytes view = to_bytes({data(), size});
    return {std::move(storage_), view};
}

Blob Blob::copy_of(Bytes bytes) {
    BlobWriter writer{bytes.size()};
    std::ranges::copy(as_text(bytes), writer.data());
    return std::move(writer).finish(bytes.size());
}

Blob Blob::aligned() const { return reinterpret_cast<std::uintptr_t>(view_.data()) % 8 == 0 ? *this : copy_of(view_); }

Blob Blob::terminated() const { return *(view_.data() + view_.size()) == std::byte{0} ? *this : copy_of(view_); }

}  // namespace cuload::detail
