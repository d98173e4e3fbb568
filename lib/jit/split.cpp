#include "jit/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "image/ptx/lexer.hpp"
#include "support/parallel.hpp"

// The shared piece defines every variable, and every function whose address is taken, so that each has one
// address. Other functions are copied into each piece that calls them, where ptxas can treat them as it does in
// a whole program. Shared memory is copied likewise, since each kernel has its own anyway.

namespace cuload::detail {
namespace {

using ptx::Statement;
using Role = Statement::Role;
using Indices = std::set<std::size_t>;

/// What one statement's body does with the rest of the module.
struct Uses {
    /// Without comments, whose numbering shifts with edits to other kernels and would spoil their cache entries.
    std::string body;
    Indices named;
    /// Those named other than as the target of a call.
    Indices addressed;
    bool declares_shared = false;
    bool declares_static = false;
};

class Splitter {
public:
    Splitter(const ptx::Outline& outline, unsigned threads)
        : statements_{outline.statements}, uses_(statements_.size()) {
        for (std::size_t i = 0; i < statements_.size(); ++i) {
            const Statement& each = statements_[i];
            if (is_preamble(each)) {
                preamble_ += fmt::format("{}\n", each.text);
            } else if (each.defined || !by_name_.contains(each.name)) {
                by_name_[each.name] = i;
            }
        }
        parallel_for(statements_.size(), threads, [&](std::size_t i) {
            if (!is_preamble(statements_[i])) uses_[i] = read_uses(statements_[i].body);
        });
        for (const Uses& uses : uses_) addressed_.insert(uses.addressed.begin(), uses.addressed.end());
        for (std::size_t i = 0; i < statements_.size(); ++i) {
            if (is_shared_definition(i)) shared_roots_.insert(i);
        }
    }

    std::optional<std::string> obstacle() const {
        for (std::size_t i = 0; i < statements_.size(); ++i) {
            const Statement& each = statements_[i];
            if (each.role == Role::other) return "it has an .alias";
            if (each.role == Role::section && each.name != ".debug_str") return "it has debug information";
            if (each.role == Role::kernel && addressed_.contains(i)) return "it takes a kernel's address";
            if (uses_[i].declares_static) return "a function declares a .global or .const variable inside itself";
            if (each.defined && by_name_.at(each.name) != i) return "it defines a name twice";
        }
        for (const std::size_t i : needs_of(shared_roots_)) {
            if (statements_[i].role == Role::shared_variable || uses_[i].declares_shared) {
                return "a function that is called through a pointer uses shared memory";
            }
        }
        return std::nullopt;
    }

    std::vector<std::string> pieces() const {
        std::vector<std::string> all{piece(shared_roots_)};
        for (std::size_t i = 0; i < statements_.size(); ++i) {
            if (statements_[i].role == Role::kernel && statements_[i].defined) all.push_back(piece({i}));
        }
        return all;
    }

private:
    static bool is_preamble(const Statement& each) {
        return each.role == Role::header || each.role == Role::file || each.role == Role::section;
    }

    bool is_shared_definition(std::size_t i) const {
        const Statement& each = statements_[i];
        return each.defined && (each.role == Role::variable || (each.role == Role::function && addressed_.contains(i)));
    }

    Uses read_uses(std::string_view body) const {
        Uses uses;
        uses.body.reserve(body.size());
        bool awaits_callee = false;
        int parentheses = 0;
        ptx::Token previous;
        for (ptx::Lexer lexer{body}; lexer.peek();) {
            const std::string_view gap = body.substr(lexer.consumed(), lexer.position() - lexer.consumed());
            const ptx::Token token = lexer.next();
            if (!gap.empty()) uses.body += gap.find('\n') == std::string_view::npos ? ' ' : '\n';
            uses.body += token.text;

            // The .global of a declaration stands alone; that of ld.global is joined to its instruction.
            if (!gap.empty() || previous == ";" || previous == "{" || previous == "}") {
                uses.declares_shared |= token == ".shared";
                uses.declares_static |= token == ".global" || token == ".const";
            }
            previous = token;
            if (token == "(" || token == ")") parentheses += token == "(" ? 1 : -1;
            if (token.type != ptx::Token::Type::name) continue;

            const bool callee = awaits_callee && parentheses == 0;
            awaits_callee = token == "call" || (awaits_callee && !callee);
            if (const auto found = by_name_.find(token.text); found != by_name_.end()) {
                uses.named.insert(found->second);
                if (!callee) uses.addressed.insert(found->second);
            }
        }
        return uses;
    }

    /// The roots and all that they name, without looking into what another piece defines.
    Indices needs_of(const Indices& roots) const {
        Indices needed = roots;
        for (std::vector<std::size_t> open{roots.begin(), roots.end()}; !open.empty();) {
            const std::size_t next = open.back();
            open.pop_back();
            for (const std::size_t used : uses_[next].named) {
                if (needed.insert(used).second && !is_shared_definition(used)) open.push_back(used);
            }
        }
        return needed;
    }

    std::string piece(const Indices& roots) const {
        std::string prototypes;
        std::string variables;
        std::string code;
        for (const std::size_t i : needs_of(roots)) {
            const Statement& each = statements_[i];
            const bool here = each.defined && (roots.contains(i) || !is_shared_definition(i));
            std::string_view linkage = here ? "" : ".extern ";
            if (roots.contains(i)) linkage = ".visible ";

            if (each.role == Role::variable || each.role == Role::shared_variable) {
                variables += fmt::format("{}{} {};\n", linkage, each.declaration, here ? uses_[i].body : "");
                continue;
            }
            if (each.role == Role::function) prototypes += fmt::format("{}{};\n", linkage, each.declaration);
            if (here) code += fmt::format("{}{}\n{}\n", linkage, each.declaration, uses_[i].body);
        }
        return preamble_ + prototypes + variables + code;
    }

    const std::vector<Statement>& statements_;
    std::vector<Uses> uses_;
    std::unordered_map<std::string_view, std::size_t> by_name_;
    std::string preamble_;
    Indices addressed_;
    Indices shared_roots_;
};

}  // namespace

std::variant<std::vector<std::string>, NotSplit> split_by_kernel(const Image& ptx, unsigned threads) {
    const ptx::Outline& outline = ptx.data().outline();
    if (!outline.understood) return NotSplit{"it has a statement that cuload does not know"};
    const Splitter splitter{outline, threads};
    if (std::optional<std::string> reason = splitter.obstacle()) return NotSplit{*std::move(reason)};
    return splitter.pieces();
}

}  // namespace cuload::detail
