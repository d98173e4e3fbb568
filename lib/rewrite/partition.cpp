#include "rewrite/partition.hpp"

#include <algorithm>
#include <bit>

#include "image/ptx/constants.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {

using ptx::Role;
using ptx::Statement;

namespace {

/// With a second kernel, as the whole module has, a function's address is a number that outlasts edits to the code.
std::string_view idle_kernel(const Image& ptx) {
    return ptx.data().outline().calls_indirectly && ptx.kernels().size() > 1 ? ".entry cuload$idle() { ret; }\n" : "";
}

}  // namespace

Partition::Partition(const Image& ptx, const std::vector<std::string>& imported)
    : ptx_{ptx}, module_{ptx_.data().graph()}, partable_(module_.size()) {
    const ptx::Outline& outline = module_.outline();
    for (const std::string& symbol : imported) imported_.insert(outline.by_name.at(symbol));
    const bool launches = std::ranges::any_of(outline.symbols.undefined,
                                              [](const Symbol& each) { return is_device_runtime(each.symbol); });
    for (std::size_t i = 0; launches && i < module_.size(); ++i) {
        for (const ptx::Use& use : module_.uses(i).names) {
            if (module_[use.statement].role == Role::kernel) launched_by_device_.insert(use.statement);
        }
    }
    find_dynamic_shared();
    find_joint_variables();
}

Partition::Partition(const Image& ptx, const Partition& core, const std::set<std::string>& kernels)
    : ptx_{ptx}, module_{ptx_.data().graph()}, partable_(module_.size()) {
    const ptx::Outline& outline = module_.outline();
    for (const std::string& symbol : kernels) guests_.insert(outline.by_name.at(symbol));
    for (const Variable& each : outline.externs) imported_.insert(outline.by_name.at(each.symbol));
    for (const Variable& each : outline.symbols.variables) {
        const Variable* const twin = core.twin_of(each);
        if (twin == nullptr) continue;
        in_core_[each.symbol] = twin->symbol;
        if (each.alignment <= core.alignment_of(core.module_.outline().by_name.at(twin->symbol))) continue;
        fail(Cause::link_failed,
             fmt::format("{}: the optimiser wants {} aligned to {} bytes, which it is not", ptx_.name(),
                         source_name(each.symbol), each.alignment),
             "declare it with that alignment, or load it without on_demand_source");
    }
    for (const std::size_t i : core.dynamic_shared_)
        shared_alignment_ = std::max(shared_alignment_, core.module_[i].alignment);
    find_dynamic_shared();
}

/// Each link numbers its literals afresh, so those go by their contents.
const Variable* Partition::twin_of(const Variable& foreign) const {
    const std::vector<Variable>& externs = module_.outline().externs;
    if (const auto found = std::ranges::find(externs, foreign.symbol, &Variable::symbol); found != externs.end())
        return &*found;
    const Variable* twin = nullptr;
    for (const Variable& own : module_.outline().symbols.variables) {
        const bool named_alike = own.symbol == foreign.symbol;
        const bool may_be = named_alike || (twin == nullptr && is_literal(own.symbol) && is_literal(foreign.symbol));
        if (may_be && has_same_contents(own, foreign)) twin = &own;
    }
    return twin;
}

void Partition::find_dynamic_shared() {
    for (std::size_t i = 0; i < module_.size(); ++i) {
        if (module_[i].role == Role::shared_variable && !module_[i].defined && !module_[i].listed)
            dynamic_shared_.insert(i);
    }
}

/// An initialiser can only name what is in its own module, so variables that name one another stay together.
void Partition::find_joint_variables() {
    const ptx::Outline& outline = module_.outline();
    std::multimap<std::size_t, std::size_t> links;
    std::vector<std::size_t> open;
    const auto link = [&](std::size_t from) {
        for (const ptx::Use& use : module_.uses(from).names) {
            links.insert({{from, use.statement}, {use.statement, from}});
            const Statement& named = module_[use.statement];
            if (named.role != Role::variable || !named.defined || named.is_constant()) open.push_back(from);
        }
    };
    for (const Variable& variable : outline.symbols.variables) {
        if (variable.initialised_with_address) link(outline.by_name.at(variable.symbol));
    }
    for (std::size_t i = 0; i < module_.size(); ++i) {
        if (module_[i].role == Role::other) link(i);
        if (is_unparted(i)) open.push_back(i);
    }
    while (!open.empty()) {
        const std::size_t next = open.back();
        open.pop_back();
        if (module_[next].is_code() || !joint_variables_.insert(next).second) continue;
        for (auto [each, end] = links.equal_range(next); each != end; ++each) open.push_back(each->second);
    }
}

bool Partition::stands_alone() const {
    return std::ranges::none_of(needs_of(joint),
                                [&](std::size_t i) { return module_[i].is_code() && !can_be_parted(i); });
}

std::optional<std::string> Partition::obstacle() const {
    if (!module_.outline().delimited) return "it has a statement that cuload cannot find the end of";
    if (module_.is_for_debugger()) return "it has debug information";
    // Compilers write no such thing, so their code need not be read for it.
    for (std::size_t i = 0; ptx_.data().producer == Producer::person && i < module_.size(); ++i) {
        for (const ptx::Use& use : module_.uses(i).names) {
            if (use.needs_symbol && module_[use.statement].role == Role::variable && !is_unparted(use.statement))
                return fmt::format("it indexes {} by name, where a pointer cannot stand", use.text);
        }
    }
    return std::nullopt;
}

/// The optimiser aligns a variable further wherever that allows a wider access. For a late kernel it does so after the
/// variable has its place, so that place must suit any access.
std::size_t Partition::alignment_of(std::size_t variable) const {
    const Statement& each = module_[variable];
    if (guests_.empty() && ptx_.data().late_kernels.empty()) return each.alignment;
    const std::size_t widest = each.is_constant() ? 16 : 32;
    return std::max(each.alignment, std::bit_ceil(std::min(each.bytes, widest)));
}

void Partition::write_variable(std::size_t index, PieceWriter& writer) const {
    const Statement& each = module_[index];
    std::string_view rest = each.text;
    if (const std::size_t alignment = alignment_of(index); alignment != each.alignment) {
        const std::string stated = fmt::format(".align {}", each.alignment);
        writer.copy(rest.substr(0, rest.find(stated)));
        writer.add(fmt::format(" .align {}", alignment));
        rest = after(rest, stated);
    }
    if (!each.is_plain_data || each.body.empty()) return writer.copy(rest);
    writer.copy(rest.substr(0, static_cast<std::size_t>(each.body.data() - rest.data())));
    writer.add(each.body);
    writer.add(";");
}

bool Partition::is_unparted(std::size_t index) const {
    return module_[index].role == Role::other || module_[index].listed;
}

bool Partition::is_copied(std::size_t index) const {
    const Statement& each = module_[index];
    return each.role == Role::variable && each.defined && !each.listed && each.is_constant();
}

bool Partition::is_renamed(std::size_t index) const {
    const Statement& each = module_[index];
    return each.role == Role::variable && each.defined && !each.listed && is_literal(each.name);
}

std::string Partition::name_at_home(std::string_view symbol) const {
    const auto found = module_.outline().by_name.find(symbol);
    return fmt::format("{}{}", found != module_.outline().by_name.end() && is_renamed(found->second) ? "cuload$" : "",
                       symbol);
}

bool Partition::is_copied(std::string_view symbol) const {
    const auto found = module_.outline().by_name.find(symbol);
    return found != module_.outline().by_name.end() && is_copied(found->second);
}

bool Partition::can_be_parted(std::size_t code) const {
    const auto is_safe = [&](const ptx::Use& use) {
        const Statement& named = module_[use.statement];
        if (is_unparted(use.statement)) return false;
        if (named.role == Role::shared_variable || imported_.contains(use.statement)) return true;
        return (named.defined || is_provided_by_driver(named.name)) && (use.called || !named.is_code());
    };
    return partable_[code].get([&] {
        const ptx::Uses& uses = module_.uses(code);
        return !uses.has_unknown && !uses.calls_indirectly && !uses.declares_static &&
               std::ranges::all_of(uses.names, is_safe) && ptx::keeps_constant_addresses(module_, code);
    });
}

Partition::Id Partition::home_of(std::size_t index) const {
    if (!guests_.empty()) return in_core_.contains(module_[index].name) ? storage : joint;
    if (module_[index].role != Role::kernel) return joint_variables_.contains(index) ? joint : storage;
    const auto is_tie = [&](std::size_t i) { return module_[i].is_code() && !can_be_parted(i); };
    return launched_by_device_.contains(index) || std::ranges::any_of(needs_of(index), is_tie) ? joint : index;
}

Partition::Id Partition::home_of(std::string_view symbol) const {
    const auto found = module_.outline().by_name.find(symbol);
    return found == module_.outline().by_name.end() ? joint : home_of(found->second);
}

Indices Partition::roots_of(Id id) const {
    if (!guests_.empty()) return guests_;
    if (id != storage && id != joint) return {id};
    Indices roots = id == joint ? joint_variables_ : Indices{};
    for (std::size_t i = 0; i < module_.size(); ++i) {
        const bool wanted = module_[i].role == Role::variable || (id == joint && module_[i].role == Role::kernel);
        if (wanted && module_[i].defined && home_of(i) == id) roots.insert(i);
    }
    return roots;
}

Indices Partition::needs_of(Id id) const {
    return module_.reached_from(roots_of(id), [&](std::size_t i) { return module_[i].is_code(); });
}

std::set<Partition::Id> Partition::readers_of(std::string_view symbol) const {
    const std::size_t variable = module_.outline().by_name.at(symbol);
    std::set<Id> readers;
    for (const std::size_t i : module_.users_of({variable})) {
        if (module_[i].role == Role::kernel) readers.insert(home_of(i));
    }
    // It may also be read by a function that only a pointer leads to.
    if (needs_of(joint).contains(variable)) readers.insert(joint);
    return readers;
}

void Partition::write_code(std::size_t index, const Indices& pointed, const PointerTable& pointers,
                           PieceWriter& writer) const {
    const Statement& each = module_[index];
    for (const ptx::Use& use : module_.uses(index).names) {
        if (!use.needs_symbol || !pointed.contains(use.statement)) continue;
        fail(Cause::invalid_argument,
             fmt::format("{}: {} indexes {} by name, where a pointer cannot stand", ptx_.name(),
                         excerpt(source_name(each.name)), excerpt(use.text)),
             "load it without on_demand");
    }
    writer.copy(each.text.substr(0, each.text.size() - each.body.size() + 1));
    writer.add_renamed(pointers.prologue(module_.uses(index)));
    writer.copy(each.body.substr(1));
}

Piece Partition::write(Id id, Id variables, PieceWriter& writer) const {
    Indices needs = needs_of(id);
    Indices pointed;
    Indices copied;
    std::size_t constant_bytes = 0;
    for (const std::size_t i : needs) {
        constant_bytes += constant_bytes_of(module_[i]);
        const bool elsewhere = module_[i].role == Role::variable && module_[i].defined && home_of(i) != variables;
        if (elsewhere || imported_.contains(i)) (is_copied(i) ? copied : pointed).insert(i);
    }
    const auto is_elsewhere = [&](std::size_t i) { return pointed.contains(i) || copied.contains(i); };
    // They all start at one address, which the most strictly aligned of them decides.
    if (id != storage) needs.insert(dynamic_shared_.begin(), dynamic_shared_.end());
    for (const std::size_t i : Indices{needs}) {
        const auto [first, end] = module_.surroundings().declarations.equal_range(i);
        if (!is_elsewhere(i)) std::for_each(first, end, [&](const auto& each) { needs.insert(each.second); });
    }

    // Literals of other pieces are numbered afresh, so that edits elsewhere do not change this piece.
    std::map<std::size_t, std::string> names;
    for (const std::size_t i : needs) {
        if (!is_renamed(i)) continue;
        names.emplace(i,
                      is_elsewhere(i) ? fmt::format("cuload$literal{}", names.size()) : name_at_home(module_[i].name));
        writer.rename(module_[i].name, names[i]);
    }

    Piece piece{{}, PointerTable{0, module_, pointed, constant_bytes}, {}};
    writer.add(piece.pointers.declaration() + '\n');
    if (shared_alignment_ != 0)
        writer.add(fmt::format(".extern .shared .align {} .b8 cuload$shared[];\n", shared_alignment_));
    for (const std::size_t i : needs) {
        const Statement& each = module_[i];
        if (pointed.contains(i)) continue;
        if (copied.contains(i)) {
            const std::string& name = names.try_emplace(i, each.name).first->second;
            piece.copies.push_back({std::string{each.name}, name, each.bytes});
            writer.add(fmt::format(".const .align {} .b8 {}[{}];", alignment_of(i), name, each.bytes));
        } else if (each.is_code() && each.defined) {
            write_code(i, pointed, piece.pointers, writer);
        } else if (each.role == Role::variable && each.defined && !each.listed) {
            write_variable(i, writer);
        } else {
            writer.copy(each.text);
        }
        writer.add("\n");
    }
    if (id == joint) writer.add(idle_kernel(ptx_));
    piece.text = writer.finish();
    return piece;
}

Piece Partition::piece(Id id) const {
    PieceWriter writer{module_};
    Piece piece = write(id, id, writer);
    const auto name_as_core_does = [&](std::string& symbol) {
        if (const auto found = in_core_.find(symbol); found != in_core_.end()) symbol = found->second;
    };
    std::ranges::for_each(piece.pointers.symbols, name_as_core_does);
    std::ranges::for_each(piece.copies, name_as_core_does, &Piece::Copy::symbol);
    return piece;
}

bool Partition::shares_nothing(std::size_t kernel) const {
    const auto is_own = [&](std::size_t i) {
        if (module_[i].is_code()) return ptx::keeps_literal_addresses(module_, i);
        return module_[i].role != Role::variable || (is_renamed(i) && home_of(i) == storage);
    };
    return home_of(kernel) == kernel && std::ranges::all_of(needs_of(kernel), is_own);
}

std::string Partition::module_of(std::size_t kernel) const {
    PieceWriter writer{module_};
    return write(kernel, storage, writer).text;
}

std::string Partition::with_original_lines(Id id, std::string_view log) const {
    PieceWriter writer{module_};
    write(id, id, writer);
    const std::string_view whole = ptx_.data().blob.text();
    constexpr std::string_view marker = " line ";
    std::string result;
    for (std::size_t at = log.find(marker); at != std::string_view::npos; at = log.find(marker)) {
        result += log.substr(0, at + marker.size());
        log.remove_prefix(at + marker.size());
        const std::optional<std::size_t> line = leading_number<std::size_t>(log);
        if (!line) continue;
        const char* const origin = writer.origin_of(*line);
        result +=
            std::to_string(origin == nullptr ? 0 : line_number(whole, static_cast<std::size_t>(origin - whole.data())));
        log.remove_prefix(std::min(log.find_first_not_of("0123456789"), log.size()));
    }
    return result.append(log);
}

}  // namespace cuload::detail
