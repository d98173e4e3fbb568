#pragma once

#include "image/select.hpp"
#include "jit/inputs.hpp"
#include "jit/run/link.hpp"
#include "jit/run/run.hpp"
#include "rewrite/imports.hpp"
#include "rewrite/partition.hpp"

namespace cuload::detail {

/// Code that is ready for the driver: a cubin or, with the flags to compile it by, PTX.
struct Prepared {
    Image code;
    DriverFlags flags{};
    /// What the code imports, and the tables that must point there.
    std::vector<Extern> externs{};
    std::vector<PointerTable> tables{};
    /// Where this is set, the code is PTX whose pieces are each to be prepared when they are wanted.
    std::shared_ptr<const Partition> partition{};
};

/// The one path from inputs to loadable code, which `load`, `build`, `check` and `Linker` all take.
/// It chooses entries, asks `plan` for a route and carries that out. The task must outlive it.
class Preparation {
public:
    Preparation(Inputs inputs, const Task& task);
    /// Finds a large PTX file in the cache without holding it in memory, which would cost more than all the rest.
    Preparation(const std::vector<Path>& files, const Task& task);

    /// Warnings, logs and the route are in the code's record.
    Prepared first();
    /// After the driver has refused the last result: what the fatbin's next entry gives, if it has one that may run.
    std::optional<Prepared> instead_of(const Error& refusal);

    /// The entries that the last result was made from.
    const std::vector<Image>& codes() const noexcept { return codes_; }

private:
    Prepared prepare(std::vector<Image> codes);
    std::optional<Prepared> defer(const Image& whole, const Externs& externs);
    Prepared prepare_now();
    Prepared prepare_ptx(Image whole);
    Prepared link(const Route& route);
    Prepared finish(Prepared prepared) const;

    const Task& task_;
    std::vector<Path> unread_;
    Inputs inputs_;
    std::optional<Candidates> candidates_;
    std::vector<Image> codes_;
    std::vector<std::string> warnings_;
};

}  // namespace cuload::detail
