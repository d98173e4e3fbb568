#include "rewrite/per_kernel.hpp"

#include <algorithm>

#include "rewrite/piece_writer.hpp"
#include "support/threads/parallel.hpp"

// The shared piece defines every variable, and every function whose address is taken, so that each has one
// address. Other functions are copied into each piece that calls them, where ptxas can treat them as it does in
// a whole program. Shared memory is copied likewise, since each kernel has its own anyway.

namespace cuload::detail {
namespace {

using ptx::Role;
using ptx::Statement;

class Splitter {
public:
    Splitter(const ptx::Graph& module, unsigned threads) : module_{module} {
        module_.read_all(threads);
        for (std::size_t i = 0; i < module_.size(); ++i) {
            for (const ptx::Use& use : module_.uses(i).names) {
                if (!use.called) addressed_.insert(use.statement);
            }
        }
        for (std::size_t i = 0; i < module_.size(); ++i) {
            if (is_shared_definition(i)) shared_roots_.insert(i);
        }
    }

    std::optional<std::string> obstacle() const {
        if (module_.is_for_debugger()) return "it has debug information";
        if (loses_alignment_in_link(module_)) return "a link would lose the alignment of its shared memory";
        for (std::size_t i = 0; i < module_.size(); ++i) {
            const Statement& each = module_[i];
            if (each.role == Role::other) return "it has an .alias, or a texture or surface reference";
            if (each.role == Role::kernel && addressed_.contains(i)) return "it takes a kernel's address";
            if (module_.uses(i).declares_static)
                return "a function declares a .global or .const variable inside itself";
            if (each.defined && module_.outline().by_name.at(each.name) != i) return "it defines a name twice";
        }
        for (const std::size_t i : needs_of(shared_roots_)) {
            if (module_[i].role == Role::shared_variable || module_.uses(i).declares_shared) {
                return "a function that is called through a pointer uses shared memory";
            }
        }
        return std::nullopt;
    }

    std::vector<std::string> pieces(unsigned threads) const {
        std::vector<Indices> roots{shared_roots_};
        for (std::size_t i = 0; i < module_.size(); ++i) {
            if (module_[i].role == Role::kernel && module_[i].defined) roots.push_back({i});
        }
        std::vector<std::string> all(roots.size());
        parallel_for(roots.size(), threads, [&](std::size_t i) { all[i] = piece(roots[i]); });
        return all;
    }

private:
    bool is_shared_definition(std::size_t i) const {
        const Statement& each = module_[i];
        return each.defined && (each.role == Role::variable || (each.role == Role::function && addressed_.contains(i)));
    }

    Indices needs_of(const Indices& roots) const {
        return module_.reached_from(roots, [&](std::size_t i) { return !is_shared_definition(i); });
    }

    std::string piece(const Indices& roots) const {
        PieceWriter writer{module_};
        const Indices needs = needs_of(roots);
        const auto write = [&](std::size_t i, bool whole) {
            const Statement& each = module_[i];
            const bool here = each.defined && (roots.contains(i) || !is_shared_definition(i));
            if (whole && !here && each.is_code()) return;
            writer.add(roots.contains(i) ? ".visible " : "");
            writer.add(here ? "" : ".extern ");
            writer.copy(each.declaration);
            writer.add("\n");
            if (whole && here) writer.copy(each.body);
            writer.add(whole && each.is_code() ? "\n" : ";\n");
        };
        for (const std::size_t i : needs) {
            if (module_[i].role == Role::function) write(i, false);
        }
        for (const bool code : {false, true}) {
            for (const std::size_t i : needs) {
                if (module_[i].is_code() == code) write(i, true);
            }
        }
        return writer.finish();
    }

    const ptx::Graph& module_;
    Indices addressed_;
    Indices shared_roots_;
};

}  // namespace

bool loses_alignment_in_link(const ptx::Graph& module) {
    if (std::ranges::none_of(module.outline().statements, &Statement::is_over_aligned_dynamic_shared)) return false;
    for (std::size_t i = 0; i < module.size(); ++i) {
        if (module[i].defined && (module[i].role == Role::shared_variable || module.uses(i).declares_shared))
            return true;
    }
    return false;
}

std::variant<std::vector<std::string>, NotSplit> split_by_kernel(const Image& ptx, unsigned threads) {
    if (!ptx.data().outline().understood) return NotSplit{"it has a statement that cuload does not know"};
    const Splitter splitter{ptx.data().graph(), threads};
    if (std::optional<std::string> reason = splitter.obstacle()) return NotSplit{*std::move(reason)};
    return splitter.pieces(threads);
}

}  // namespace cuload::detail
