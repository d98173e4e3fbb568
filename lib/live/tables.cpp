#include "live/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "live/agreement.hpp"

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

void TableSwap::add(const Tables* running, const Tables& ready) {
    for (const auto& [address, table] : ready) {
        const std::vector<std::byte>& before =
            running != nullptr && running->contains(address) ? running->at(address).saved : table.built;
        if (before != table.saved) changes_[address] = {&table, before};
    }
}

void TableSwap::make(const HostWrites& writes) const {
    const SideStream stream{"give a table its new values"};
    std::map<CUdeviceptr, std::vector<std::byte>> values;
    for (const auto& [address, change] : changes_) {
        const auto& [table, before] = change;
        const std::vector<std::byte> present = stream.read(address, before.size());
        std::vector<std::byte> expected{before.begin(), before.end()};
        writes.keep(table->stand_in, present, expected);
        if (present != expected)
            refuse_until_restart(
                fmt::format("the initial value of {} has changed, and the program has written to it since it started",
                            table->name));
        writes.keep(table->stand_in, present, values[address] = table->saved);
    }
    for (const auto& [address, value] : values) stream.write(address, value);
    stream.finish();
}

}  // namespace cuload::detail
