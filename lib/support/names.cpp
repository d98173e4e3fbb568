#include "support/names.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/demangle.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Words that have several spellings, without spaces. `int` after a sign or a length is dropped elsewhere.
constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"size_t", "unsignedlong"}, {"ptrdiff_t", "long"},
    {"int8_t", "signedchar"},   {"uint8_t", "unsignedchar"},
    {"int16_t", "short"},       {"uint16_t", "unsignedshort"},
    {"int32_t", "int"},         {"uint32_t", "unsigned"},
    {"int64_t", "long"},        {"uint64_t", "unsignedlong"},
    {"half", "__half"},         {"__restrict__", ""},
    {"restrict", ""},           {"struct", ""},
};

/// One spelling for the many that C++ allows: no spaces, literal suffixes or standard aliases, and
/// `const T` written `T const`, as the demangler writes it.
std::string canonical(std::string_view name) {
    const std::string text = replace_all(name, "(anonymous namespace)::", "");
    std::string result;
    std::string_view previous;
    std::vector<int> const_depths;  // the template depths at which a `const` waits for its type's end
    int depth = 0;
    for (std::size_t i = 0; i < text.size();) {
        if (!is_word_char(text[i])) {
            const char c = text[i++];
            if (contains("*&,>)", {&c, 1}) && !const_depths.empty() && const_depths.back() == depth) {
                result += "const";
                const_depths.pop_back();
            }
            depth += (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0);
            if (is_space(c)) continue;
            result += c;
            previous = {};
            continue;
        }
        const std::size_t start = i;
        while (i < text.size() && is_word_char(text[i])) ++i;
        std::string_view word = std::string_view{text}.substr(start, i - start);
        const bool after_modifier = previous == "unsigned" || previous == "long" || previous == "short";
        previous = word;
        if (word == "const") const_depths.push_back(depth);
        if (word == "const" || (word == "int" && after_modifier)) continue;
        if (is_digit(word[0])) word = word.substr(0, word.find_first_of("uUlL"));
        const auto* const synonym = std::ranges::find(synonyms, word, [](const auto& pair) { return pair.first; });
        if (synonym != std::end(synonyms) && depth + std::ranges::count(result, '(') > 0) {
            if (result.ends_with("std::")) result.resize(result.size() - 5);
            word = synonym->second;
        }
        result += word;
    }
    return replace_all(result, "(void)", "()");
}

std::string without_brackets(std::string_view name, char open, char close) {
    std::string result;
    int depth = 0;
    for (const char c : name) {
        if (c == open) ++depth;
        if (depth == 0) result += c;
        if (c == close && depth > 0) --depth;
    }
    return result;
}

/// A name with ever less in it: whole, without parameters or casts, and without template arguments too.
std::vector<std::string> forms_of(std::string_view name) {
    std::string whole = canonical(name);
    std::string head{without_parameters(whole)};
    std::string uncast = without_brackets(head, '(', ')');
    std::string bare = without_brackets(uncast, '<', '>');
    return {std::move(whole), std::move(head), std::move(uncast), std::move(bare)};
}

/// The unqualified name in lower case, without underscores.
std::string skeleton(std::string_view name) {
    constexpr std::size_t longest = 200;
    const std::string bare = forms_of(name).back();
    std::string result;
    for (const char c : std::string_view{bare}.substr(bare.rfind(':') + 1, longest)) {
        if (c != '_') result += is_letter(c) ? static_cast<char>(c | 0x20) : c;
    }
    return result;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

}  // namespace

void NameIndex::add(std::string_view name) {
    const auto enter = [&](Table& table, const std::string& key) {
        std::vector<std::size_t>& indices = table[key];
        if (indices.empty() || indices.back() != count_) indices.push_back(count_);
    };
    for (const std::string& form : forms_of(name)) {
        enter(wholes_, form);
        int depth = 0;
        for (std::size_t i = 0; i < form.size(); ++i) {
            depth += (form[i] == '<' || form[i] == '(' ? 1 : 0) - (form[i] == '>' || form[i] == ')' ? 1 : 0);
            if (depth == 0 && form.compare(i, 2, "::") == 0) enter(tails_, form.substr(i + 2));
        }
    }
    ++count_;
}

std::vector<std::size_t> NameIndex::match(std::string_view query) const {
    std::string wanted = canonical(query);
    if (wanted.starts_with('&')) wanted.erase(0, 1);
    const bool anchored = wanted.starts_with("::");
    if (anchored) wanted.erase(0, 2);
    if (const auto whole = wholes_.find(wanted); whole != wholes_.end()) return whole->second;
    const auto tail = tails_.find(wanted);
    return anchored || tail == tails_.end() ? std::vector<std::size_t>{} : tail->second;
}

std::vector<std::string> nearest_names(std::string_view query, std::span<const std::string_view> names) {
    constexpr std::size_t most = 4;
    const std::string wanted = skeleton(source_name(query));
    const std::size_t tolerance = std::max<std::size_t>(2, wanted.size() / 3);

    std::vector<std::pair<std::size_t, std::string_view>> ranked;
    for (const std::string_view name : names) {
        const std::string candidate = skeleton(name);
        const std::size_t shorter = std::min(candidate.size(), wanted.size());
        std::size_t distance = edit_distance(wanted, candidate);
        if (shorter >= 3 && (contains(candidate, wanted) || contains(wanted, candidate))) {
            distance = std::min(distance, tolerance);
        }
        if (distance <= tolerance && (distance == 0 || distance < shorter)) ranked.emplace_back(distance, name);
    }
    std::ranges::sort(ranked);
    ranked.erase(std::ranges::unique(ranked).begin(), ranked.end());

    std::vector<std::string> nearest;
    for (const auto& [distance, name] : ranked) {
        if (nearest.size() < most) nearest.emplace_back(name);
    }
    return nearest;
}

bool is_same_file(std::string_view a, std::string_view b) noexcept {
    const auto plain = [](char c) { return is_letter(c) || is_digit(c) ? c : '_'; };
    return std::ranges::equal(a, b, {}, plain, plain);
}

}  // namespace cuload::detail
