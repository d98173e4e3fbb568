#pragma once

#include <map>
#include <set>

#include "image/ptx/uses.hpp"
#include "support/lazy.hpp"

// What every way of cutting a PTX module up needs.

namespace cuload::detail {

/// Of `Outline::statements`, and so in the order of the text.
using Indices = std::set<std::size_t>;

/// Who uses what in one module. Each statement is read when it is first asked about, from any thread.
class Dissection {
public:
    /// The outline must outlive it.
    explicit Dissection(const ptx::Outline& outline) : outline_{outline}, uses_(outline.statements.size()) {}

    const ptx::Outline& outline() const noexcept { return outline_; }
    std::size_t size() const noexcept { return uses_.size(); }
    const ptx::Statement& operator[](std::size_t index) const { return outline_.statements[index]; }

    const ptx::Uses& uses(std::size_t index) const;
    void read_all(unsigned threads) const;

    /// The roots and all that they name, directly or not. What `follows` declines is included but not looked into.
    template <class Follows>
    Indices reached_from(Indices roots, Follows follows) const {
        for (std::vector<std::size_t> open{roots.begin(), roots.end()}; !open.empty();) {
            const std::size_t next = open.back();
            open.pop_back();
            for (const ptx::Use& use : uses(next).names) {
                if (roots.insert(use.statement).second && follows(use.statement)) open.push_back(use.statement);
            }
        }
        return roots;
    }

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
    const ptx::Outline& outline_;
    std::vector<Lazy<ptx::Uses>> uses_;
    Lazy<Surroundings> surroundings_;
};

/// The text of one piece. It is the same, and so is its cache entry, whatever is done to the rest of the module.
class PieceWriter {
public:
    explicit PieceWriter(const Dissection& module)
        : around_{module.surroundings()}, outline_{module.outline()}, text_{around_.header} {}

    void add(std::string_view text) { text_ += text; }
    /// Without comments, and with labels numbered afresh, since both count from the start of the module.
    void copy(std::string_view code);
    /// So do the names of literals. Gives the name that copies use from now on.
    std::string rename_literal(std::string_view name);
    /// With the line information that the copies need.
    std::string finish() const;

    /// Where in the module's text a line of the piece came from; null if from nowhere.
    const char* origin_of(std::size_t line) const;

private:
    std::string_view renumbered(std::string_view name);

    const Dissection::Surroundings& around_;
    const ptx::Outline& outline_;
    std::string text_;
    /// Offsets into `text_`, and what was copied to there.
    std::vector<std::pair<std::size_t, const char*>> origins_;
    std::unordered_map<std::string_view, std::string> labels_;
    std::unordered_map<std::string_view, std::string> literals_;
    std::set<std::string_view> files_;
    std::string strings_;
    bool needs_all_strings_ = false;
};

}  // namespace cuload::detail
