#pragma once

#include <functional>

#include "rewrite/imports.hpp"
#include "runtime/instance.hpp"
#include "runtime/unit.hpp"

namespace cuload::detail {

/// The cells of pointer tables that lead to one imported variable. They are used only under `mutex()`.
struct PointerCells : Counted {
    PointerCells(CUdeviceptr its_variable, std::size_t its_offset) : variable{its_variable}, offset{its_offset} {}

    /// One for all, so that a whole table is filled in one copy.
    static std::mutex& mutex();
    /// For the owner's swap. No kernel may be running.
    void follow(CUdeviceptr new_variable, const SideStream& stream);

    /// Null until it is bound, and once it has died.
    Instance* importer = nullptr;
    CUdeviceptr variable;
    std::size_t offset;
    std::vector<std::pair<Handle<Unit>, CUdeviceptr>> cells;
};

/// The storage that an instance uses and someone else owns.
class Imports {
public:
    struct Bound {
        Variable declared;
        Region region;
        Handle<PointerCells> cells;
    };

    explicit Imports(std::vector<Extern> externs) : externs_{std::move(externs)} {}
    Imports(const Imports&) = delete;
    Imports& operator=(const Imports&) = delete;
    ~Imports();

    /// Checks each declaration against the owner's variable as it is now, and takes hold of that.
    void bind(Instance& importer);

    /// Fills a loaded unit's table. `own` gives the address of a symbol that is not imported.
    void fill(const PointerTable& table, const Handle<Unit>& unit,
              const std::function<CUdeviceptr(const std::string&)>& own) const;

    /// The import that a name means, among the imports and the importer's own variables; null if it means none.
    const Bound* find(std::string_view name) const;
    bool supplies(const std::string& symbol) const { return bound_.contains(symbol); }
    /// By symbol.
    const std::map<std::string, Bound>& all() const noexcept { return bound_; }

private:
    std::vector<Extern> externs_;
    std::map<std::string, Bound> bound_;
    /// Lists the names of both.
    std::optional<Image> variables_;
};

}  // namespace cuload::detail
