#include "live/fingerprints.hpp"

#include <algorithm>

#include "image/formats/elf.hpp"
#include "image/ptx/function_pointers.hpp"
#include "image/ptx/lexer.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using ptx::Role;

/// The digest of each statement by itself.
class Statements {
public:
    Statements(const Image& ptx, Fingerprints::Paths paths) : module_{ptx.data().graph()} {
        for (const Variable& each : module_.outline().symbols.variables) {
            const std::string_view text = as_text(each.initial);
            const bool may_have_path = contains(text, ".c") || contains(text, ".h") || contains(text, ".in");
            if (is_literal(each.symbol))
                names_[each.symbol] =
                    '"' + std::string{may_have_path && paths == Fingerprints::Paths::ignored ? "" : text};
        }
    }

    const std::string& name_of(std::string_view symbol) {
        const auto [known, is_new] = names_.try_emplace(symbol);
        if (is_new) known->second = source_name(symbol);
        return known->second;
    }

    /// Labels, parameters and a function's own variables are named after the file, or numbered from its start.
    Digest of(std::string_view text) {
        std::unordered_map<std::string_view, std::int64_t> locals;
        Hasher hasher;
        for (ptx::Lexer lexer{text}; lexer.peek();) {
            const ptx::Token token = lexer.next();
            const bool is_name = token.type == ptx::Token::Type::name;
            if (ptx::is_location(token)) {
                ptx::skip_location(lexer);
            } else if (is_name && module_.outline().by_name.contains(token.text)) {
                hasher.add(name_of(token.text));
            } else if (is_name && starts_with_any(token.text, {"$L", "_", "prototype_"})) {
                hasher.add(locals.emplace(token.text, std::ssize(locals)).first->second);
            } else {
                hasher.add(token.text);
            }
        }
        return hasher.digest();
    }

    /// With the functions that it reaches.
    Digest from(std::size_t root, bool& has_pointers) {
        std::vector<std::string> parts;
        for (const std::size_t i :
             module_.reached_from({root}, [&](std::size_t each) { return module_[each].is_code(); })) {
            const ptx::Statement& each = module_[i];
            if (is_literal(each.name)) continue;
            const auto [known, is_new] = digests_.try_emplace(i);
            const auto length = static_cast<std::size_t>(each.text.data() + each.text.size() - each.declaration.data());
            if (is_new)
                known->second =
                    of(each.is_code() ? std::string_view{each.declaration.data(), length} : each.declaration);
            parts.push_back(known->second.hex());
            const auto takes_address = [&](const ptx::Use& use) {
                return module_[use.statement].role == Role::function && !use.called;
            };
            has_pointers |= each.is_code() && (module_.uses(i).calls_indirectly ||
                                               std::ranges::any_of(module_.uses(i).names, takes_address));
        }
        std::ranges::sort(parts);
        return Hasher{}.add(join(parts, "")).digest();
    }

private:
    const ptx::Graph& module_;
    std::unordered_map<std::string_view, std::string> names_;
    std::unordered_map<std::size_t, Digest> digests_;
};

}  // namespace

Fingerprints::Fingerprints(const Image& code, Paths paths) {
    if (code.format() == Format::cubin) {
        const Elf elf{Reader{code.bytes(), code.name()}};
        for (const Section& each : elf.sections()) {
            if (each.name.starts_with(".text."))
                kernels[source_name(after(each.name, ".text."))] = hash(elf.contents(each).bytes());
        }
        return;
    }
    const ptx::Graph& module = code.data().graph();
    const ptx::Outline& outline = module.outline();
    Statements statements{code, paths};
    Hasher any_target;
    for (const auto& [function, taker] : ptx::taken_addresses(module)) {
        bool ignored = false;
        const auto [known, is_new] = addressed.try_emplace(statements.name_of(function->name));
        if (is_new) known->second = statements.from(outline.by_name.at(function->name), ignored);
    }
    for (const auto& [name, digest] : addressed) any_target.add(digest);
    for (const KernelInfo& each : outline.symbols.kernels) {
        bool has_pointers = false;
        const Digest own = statements.from(outline.by_name.at(each.symbol), has_pointers);
        const std::string& name = statements.name_of(each.symbol);
        kernels[name] = has_pointers ? Hasher{}.add(own).add(any_target.digest()).digest() : own;
        if (has_pointers) with_pointers.insert(name);
    }
    for (const Variable& each : outline.symbols.variables) {
        if (each.initialised_with_address && !is_literal(each.symbol))
            initialisers[statements.name_of(each.symbol)] = statements.of(module[outline.by_name.at(each.symbol)].body);
    }
}

}  // namespace cuload::detail
