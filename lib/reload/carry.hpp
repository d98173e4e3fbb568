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
    /// The context is idle again on return.
    void write() const;

private:
    void decide(const CarryStep& step, ReloadEvent& event);
    bool is_stale(const Variable& variable, const std::string& name);
    bool migrate(const CarryStep& step);
    std::vector<std::byte> read(const Variable& old) const;

    const Driver& cuda_ = driver();
    Instance& from_;
    Instance& to_;
    const PluginOptions& options_;
    bool keeps_code_addresses_;
    std::vector<AddressRange> old_memory_;
    std::map<std::string_view, std::vector<std::string>> doubts_;

    std::vector<CarryStep> carried_;
    std::map<const Variable*, std::vector<std::byte>> migrated_;
};

}  // namespace cuload::detail
