#include "live/tables.hpp"

#include <algorithm>

namespace cuload::detail {

void HostWrites::note(const void* stand_in, std::size_t offset, std::size_t bytes) {
    const std::lock_guard lock{mutex_};
    std::size_t& longest = writes_[stand_in][offset];
    longest = std::max(longest, bytes);
}

void HostWrites::keep(const void* stand_in, Bytes present, std::span<std::byte> value) const {
    const std::lock_guard lock{mutex_};
    if (!writes_.contains(stand_in)) return;
    for (const auto& [offset, bytes] : writes_.at(stand_in)) {
        if (offset < value.size())
            std::ranges::copy(present.subspan(offset, std::min(bytes, value.size() - offset)), &value[offset]);
    }
}

bool TableEdit::is_in_place(const HostWrites& writes) const {
    const std::vector<std::byte> present = SideStream{"read a table"}.read(address, value.size());
    std::vector<std::byte> expected = value;
    writes.keep(stand_in, present, expected);
    return present == expected;
}

void TableEdit::make(const HostWrites& writes) const {
    const SideStream stream{"give a table its new values"};
    std::vector<std::byte> merged = value;
    writes.keep(stand_in, stream.read(address, value.size()), merged);
    stream.write(address, merged);
    stream.finish();
}

}  // namespace cuload::detail
