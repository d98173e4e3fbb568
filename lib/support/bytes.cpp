#include "support/bytes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "support/error.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

std::shared_ptr<char> allocate(std::size_t size) {
    if (size < huge_page / 2) return {static_cast<char*>(std::malloc(size)), std::free};
    // Faulting in small pages costs several times as much as filling them. The spare one is for the alignment.
    std::size_t room = (size + huge_page - 1) / huge_page * huge_page + huge_page;
    void* const mapping =
        room < size ? MAP_FAILED : ::mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    const auto unmap = [mapping, room](char* /*aligned*/) { ::munmap(mapping, room); };
    ::madvise(mapping, room, MADV_HUGEPAGE);
    void* aligned = mapping;
    return {static_cast<char*>(std::align(huge_page, size, aligned, room)), unmap};
}

}  // namespace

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
