#pragma once

#include <cuload/plugin.hpp>
#include <map>

#include "reload/carry_rules.hpp"

namespace cuload::detail {

/// Gives a new instance's variables their values from the old one's. The context must be current and idle.
class Carry {
public:
    /// Decides what becomes of each variable, and lists that in `event`. It writes nothing yet, and throws where it
    /// cannot tell whether a value is still good.
    Carry(Instance& from, Instance& to, const PluginOptions& options, ReloadEvent& event);

    bool has_migrated(const Variable& to) const { return migrated_.contains(&to); }
    /// Throws if something that is not this plugin's to reset points at memory that the reload gives up: a variable of
    /// those who import from it, or one that either side imports.
    void refuse_pointers_elsewhere(std::span<const Handle<Instance>> importers) const;
    /// Those that stay where they are come last, since they cannot be put back. The context is idle again on return.
    void write() const;

private:
    void decide(const CarryStep& step, ReloadEvent& event);
    void carry(const CarryStep& step, const std::string& name, ReloadEvent& event);
    /// False if it keeps nothing.
    bool migrate(const CarryStep& step, const std::string& name, bool asks, ReloadEvent& event);
    bool ask_application(const Migration& migration) const;
    void reset(const CarryStep& step, const std::string& name, std::string_view reason, ReloadEvent& event);

    /// False for a variable that nothing has needed yet, and so still has its initial value.
    bool has_values(const CarryStep& step) const { return from_.is_loaded(*step.from) && to_.is_loaded(*step.to); }
    bool stays(const Variable& to) const { return to_.elsewhere.contains(to.symbol); }
    /// Empty if nothing speaks against carrying its bytes.
    std::string_view doubt_about(const CarryStep& step) const;
    bool reaches_old_code(const Type& type) const;
    bool points_at_old_memory(Bytes value) const;
    bool points_at_old_memory(const Variable& variable, CUdeviceptr address) const;
    std::vector<std::byte> read(const Variable& old) const {
        return read(old, from_.storage_of(old).address, old.size);
    }
    std::vector<std::byte> read(const Variable& variable, CUdeviceptr address, std::size_t bytes) const;

    const Driver& cuda_ = driver();
    Instance& from_;
    Instance& to_;
    const PluginOptions& options_;
    bool keeps_tables_;
    /// Any pointer may lead to an address of the old code's.
    bool has_loose_code_;
    /// What the reload gives up, sorted.
    std::vector<AddressRange> old_memory_;
    std::set<CUdeviceptr> staying_;

    /// Of those that move.
    std::vector<CarryStep> copied_;
    std::map<const Variable*, std::vector<std::byte>> migrated_;
    /// Of those that stay.
    std::vector<const Variable*> reset_;
};

}  // namespace cuload::detail
