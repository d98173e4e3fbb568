#include "image/layout_record.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "support/bytes.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view suffix = layout_suffix;
constexpr std::uint64_t magic = 0x3154554f59414c43;  // "CLAYOUT1"
constexpr std::size_t header_words = 5;
constexpr std::size_t field_words = 4;
constexpr std::size_t max_fields = 32;

Kind kind_from(std::uint64_t number) {
    return number <= static_cast<std::uint64_t>(Kind::function_pointer) ? static_cast<Kind>(number) : Kind::compound;
}

std::optional<Layout> decode(const Variable& record) {
    // The text is last and never empty, so trimming `initial` cannot have cut into the words.
    const std::string_view bytes = as_text(record.initial);
    std::vector<std::uint64_t> words(std::min(bytes.size() / 8, header_words + field_words * max_fields));
    if (words.size() < header_words) return std::nullopt;
    std::memcpy(words.data(), bytes.data(), words.size() * 8);
    if (words[0] != magic || words[1] > max_fields) return std::nullopt;

    const std::size_t used = header_words + field_words * words[1];
    if (used > words.size()) return std::nullopt;
    const std::vector<std::string_view> names = split(bytes.substr(used * 8), ',');
    if (names.size() != words[1] + 1) return std::nullopt;

    Layout layout{.size = words[2], .alignment = words[3], .kind = kind_from(words[4])};
    for (std::size_t i = 0; i < words[1]; ++i) {
        const std::uint64_t* const field = &words[header_words + field_words * i];
        layout.fields.push_back({excerpt(names[i + 1]), field[0], field[1], kind_from(field[2]), field[3]});
    }
    return layout;
}

}  // namespace

void attach_layouts(std::vector<Variable>& variables) {
    std::vector<std::string> records;
    for (const Variable& record : variables) {
        if (!record.name.ends_with(suffix)) continue;
        const std::optional<Layout> layout = decode(record);
        if (!layout) continue;
        records.push_back(record.name);

        const std::string name = record.name.substr(0, record.name.size() - suffix.size());
        const auto owner = std::ranges::lower_bound(variables, name, {}, &Variable::name);
        if (owner == variables.end() || owner->name != name) continue;
        owner->layout = layout;
        owner->holds_function_pointer |= layout->kind == Kind::function_pointer ||
                                         std::ranges::count(layout->fields, Kind::function_pointer, &Field::kind) != 0;
    }
    std::erase_if(variables,
                  [&](const Variable& variable) { return std::ranges::binary_search(records, variable.name); });
}

}  // namespace cuload::detail
