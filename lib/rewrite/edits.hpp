#pragma once

#include "image/image_data.hpp"

namespace cuload::detail::ptx {

/// Changes to one PTX module, which keep its line numbers and its debug information true. Each names a part of the
/// module's own text, and no two may overlap.
class Edits {
public:
    explicit Edits(const Image& ptx) : ptx_{ptx} {}

    /// `text` is on one line.
    void replace(std::string_view part, std::string text) { edits_.emplace_back(part, std::move(text)); }
    void insert_after(std::string_view part, std::string text) { replace(part.substr(part.size()), std::move(text)); }
    /// Takes a kernel out. The module must not be `is_for_debugger`.
    void drop(const Statement& kernel);
    /// Wherever they stand for the module's symbols.
    void rename(const std::map<std::string, std::string, std::less<>>& symbols);

    /// The image's content with the new text, for `make_image`.
    ImageContent apply();

private:
    Image ptx_;
    std::vector<std::pair<std::string_view, std::string>> edits_;
    bool drops_code_ = false;
};

/// PTX under an older `.version`, if it is newer than `readable`. Compilers stamp their newest version on all that they
/// write, whether or not the code uses anything new.
Image relabelled(const Image& code, std::optional<Version> readable);

}  // namespace cuload::detail::ptx
