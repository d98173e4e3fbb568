#pragma once

#include "image/ptx/graph.hpp"

namespace cuload::detail {

using ptx::Indices;

/// The text of one piece. It is the same, and so is its cache entry, whatever is done to the rest of the module.
class PieceWriter {
public:
    explicit PieceWriter(const ptx::Graph& module)
        : around_{module.surroundings()}, outline_{module.outline()}, text_{around_.header} {}

    void add(std::string_view text) { text_ += text; }
    /// Text of cuload's own that names variables of the module.
    void add_renamed(const std::string& text);
    /// Without comments, and with labels numbered afresh, since both count from the start of the module.
    void copy(std::string_view code);
    /// Makes later copies call a variable by another name.
    void rename(std::string_view name, std::string new_name) { renames_[name] = std::move(new_name); }
    /// With the line information that the copies need.
    std::string finish() const;

    /// Where in the module's text a line of the piece came from; null if from nowhere.
    const char* origin_of(std::size_t line) const;

private:
    std::string_view renumbered(std::string_view name);

    const ptx::Graph::Surroundings& around_;
    const ptx::Outline& outline_;
    std::string text_;
    /// Offsets into `text_`, and what was copied to there.
    std::vector<std::pair<std::size_t, const char*>> origins_;
    std::unordered_map<std::string_view, std::string> labels_;
    std::unordered_map<std::string_view, std::string> renames_;
    std::set<std::string_view> files_;
    std::string strings_;
    bool needs_all_strings_ = false;
};

}  // namespace cuload::detail
