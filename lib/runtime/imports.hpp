#pragma once

#include <cuload/callback.hpp>

#include "rewrite/imports.hpp"
#include "runtime/instance.hpp"
#include "runtime/unit.hpp"

namespace cuload::detail {

/// The cells of pointer tables that lead to one imported variable.
class PointerCells : public Counted {
public:
    PointerCells(CUdeviceptr variable, std::size_t offset) : variable_{variable}, offset_{offset} {}

    /// Fills a cell, and keeps it true from now on.
    void add(const Handle<Unit>& unit, CUdeviceptr cell);
    /// For the owner's swap. No kernel may be running.
    void follow(CUdeviceptr variable);

private:
    std::mutex mutex_;
    CUdeviceptr variable_;
    std::size_t offset_;
    std::vector<std::pair<Handle<Unit>, CUdeviceptr>> cells_;
};

/// The storage that an instance uses and someone else owns.
class Imports {
public:
    explicit Imports(std::vector<Extern> externs) : externs_{std::move(externs)} {}

    /// Checks each declaration against the owner's variable as it is now, and takes hold of that.
    void bind(Instance& importer);

    /// Fills a loaded unit's table. `own` gives the address of a symbol that is not imported.
    void fill(const PointerTable& table, const Handle<Unit>& unit,
              const Callback<CUdeviceptr(const std::string&)>& own) const;

    struct Bound {
        Variable declared;
        Region region;
        Handle<PointerCells> cells;
    };
    /// Null if nothing of that name is imported.
    const Bound* find(std::string_view name) const;
    bool empty() const noexcept { return bound_.empty(); }

private:
    std::vector<Extern> externs_;
    std::vector<Bound> bound_;
};

}  // namespace cuload::detail
