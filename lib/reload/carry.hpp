#pragma once

#include <cuload/plugin.hpp>
#include <map>

#include "reload/carry_rules.hpp"

namespace cuload::detail {

/// Gives a new instance's variables their values from the old one's, which is only read.
/// The context must be current and idle.
class Carry {
public:
    /// Decides what becomes of each variable, and lists that in `event`. It writes nothing yet.
    Carry(Instance& from, Instance& to, const PluginOptions& options, ReloadEvent& event);

    bool has_migrated(const Variable& to) const { return migrated_.contains(&to); }
    /// Names what points into the old variables, and is not this plugin's to reset: the variables of those who import
    /// from it, and those that either side imports.
    void warn_of_pointers_elsewhere(std::span<const Handle<Instance>> importers, ReloadEvent& event) const;
    /// The context is idle again on return.
    void write() const;

private:
    void decide(const CarryStep& step, ReloadEvent& event);
    /// False for a variable that nothing has needed yet, and so still has its initial value.
    bool has_values(const CarryStep& step) const { return from_.is_loaded(*step.from) && to_.is_loaded(*step.to); }
    bool is_stale(const Variable& variable, const std::string& name);
    bool migrate(const CarryStep& step, const std::string& name, ReloadEvent& event);
    bool ask_application(const Migration& migration) const;
    std::vector<std::byte> read(const Variable& old) const { return read(old, from_.storage_of(old).address); }
    std::vector<std::byte> read(const Variable& variable, CUdeviceptr address) const;

    const Driver& cuda_ = driver();
    Instance& from_;
    Instance& to_;
    const PluginOptions& options_;
    bool keeps_code_addresses_;
    std::vector<AddressRange> old_memory_;
    std::map<std::string_view, std::vector<std::string>> risks_;

    std::vector<CarryStep> carried_;
    std::map<const Variable*, std::vector<std::byte>> migrated_;
};

}  // namespace cuload::detail
