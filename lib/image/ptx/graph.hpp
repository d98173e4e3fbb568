#pragma once

#include <map>
#include <set>

#include "image/ptx/uses.hpp"
#include "support/lazy.hpp"

namespace cuload::detail::ptx {

/// Of `Outline::statements`, and so in the order of the text.
using Indices = std::set<std::size_t>;

/// One module's statements, and who uses what. Each statement is read when it is first asked about, from any thread.
class Graph {
public:
    /// The text must outlive it. Throws only for what is certainly broken, or past a limit.
    Graph(std::string_view text, std::string_view name, const Limits& limits);
    /// From the `outline` of another that was made from the same text.
    explicit Graph(Outline finished) : outline_{std::move(finished)}, uses_(outline_.statements.size()) {}

    const Outline& outline() const noexcept { return outline_; }
    std::size_t size() const noexcept { return uses_.size(); }
    const Statement& operator[](std::size_t index) const { return outline_.statements[index]; }

    const Uses& uses(std::size_t index) const;
    void read_all(unsigned threads) const;

    /// The roots and all that they name, directly or not. What `follows` declines is included but not looked into.
    template <class Follows>
    Indices reached_from(Indices roots, Follows follows) const {
        for (std::vector<std::size_t> open{roots.begin(), roots.end()}; !open.empty();) {
            const std::size_t next = open.back();
            open.pop_back();
            for (const Use& use : uses(next).names) {
                if (roots.insert(use.statement).second && follows(use.statement)) open.push_back(use.statement);
            }
        }
        return roots;
    }

    /// The roots, and the code that names one of them, directly or through a function.
    Indices users_of(Indices roots) const;

    /// Whether it has debug information, which refers to all of the code. Line information does not.
    bool is_for_debugger() const;

    /// What goes with every piece, or with those whose line information names it.
    struct Surroundings {
        std::string header;
        /// `.file` statements by number, and the strings of `.debug_str` by label.
        std::map<std::string_view, std::string_view> files;
        std::map<std::string_view, std::string_view> strings;
        std::string_view all_strings;
        /// For each definition, the statements that declare its name too.
        std::multimap<std::size_t, std::size_t> declarations;
    };
    const Surroundings& surroundings() const;

private:
    bool names(std::size_t code, std::size_t used) const;
    void find_undefined();
    void mark_launch_needs();

    Outline outline_;
    std::vector<Lazy<Uses>> uses_;
    Lazy<Surroundings> surroundings_;
};

}  // namespace cuload::detail::ptx
