#include "names/name_index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "names/demangle.hpp"
#include "names/spelling.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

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
std::vector<std::string> forms_of(std::string whole) {
    std::string head{without_parameters(whole)};
    std::string uncast = without_brackets(head, '(', ')');
    std::string bare = without_brackets(uncast, '<', '>');
    return {std::move(whole), std::move(head), std::move(uncast), std::move(bare)};
}

/// `tile<float>` and `tile<>` of `tile<float,4>`, as they are written where the rest have defaults.
std::vector<std::string> with_fewer_arguments(const std::string& head) {
    std::vector<std::string> forms;
    int depth = 0;
    for (std::size_t i = head.size(); head.ends_with('>') && i-- > 0;) {
        depth += (head[i] == '>' ? 1 : 0) - (head[i] == '<' ? 1 : 0);
        if (depth == 0 || (depth == 1 && head[i] == ',')) forms.push_back(head.substr(0, depth == 0 ? i + 1 : i) + '>');
        if (depth == 0) break;
    }
    return forms;
}

/// `a`, `b<c::d>` and `e` of `a::b<c::d>::e`.
std::vector<std::string_view> scopes_of(std::string_view name) {
    std::vector<std::string_view> parts;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t i = 0; i < name.size(); ++i) {
        depth += (name[i] == '<' || name[i] == '(' ? 1 : 0) - (name[i] == '>' || name[i] == ')' ? 1 : 0);
        if (depth != 0 || i < start || name.substr(i, 2) != "::") continue;
        parts.push_back(name.substr(start, i - start));
        start = i + 2;
    }
    parts.push_back(name.substr(start));
    return parts;
}

/// In its template arguments and its parameters too.
std::string without_inline_scopes(std::string_view name, const NameIndex::Namespaces& namespaces) {
    std::string kept;
    std::size_t qualified = 0;  // where the qualified name starts that is being read
    for (std::size_t at = 0; at < name.size();) {
        std::size_t end = at;
        while (end < name.size() && is_word_char(name[end])) ++end;
        const bool is_scope = end != at && name.substr(end, 2) == "::";
        const auto known = is_scope ? namespaces.find(name.substr(qualified, end - qualified)) : namespaces.end();
        end = is_scope ? end + 2 : std::max(end, at + 1);
        if (known == namespaces.end() || !known->second) kept += name.substr(at, end - at);
        if (!is_scope) qualified = end;
        at = end;
    }
    return kept;
}

/// The unqualified name in lower case, without underscores.
std::string skeleton(std::string_view name) {
    constexpr std::size_t longest = 200;
    const std::string bare = bare_name(name);
    std::string result = lower_case(std::string_view{bare}.substr(bare.rfind(':') + 1, longest));
    std::erase(result, '_');
    return result;
}

/// Two letters that change places count as one slip.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above = row;
    std::vector<std::size_t> two_above = row;
    for (std::size_t i = 0; i < a.size(); ++i) {
        two_above.swap(above);
        above.swap(row);
        row[0] = i + 1;
        for (std::size_t j = 0; j < b.size(); ++j) {
            row[j + 1] = std::min({above[j + 1] + 1, row[j] + 1, above[j] + (a[i] == b[j] ? 0 : 1)});
            if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j])
                row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string bare_name(std::string_view name) { return forms_of(without_decoration(canonical(name))).back(); }

void NameIndex::Tier::add(const std::string& form, std::size_t index) {
    const auto enter = [&](Table& table, const std::string& key) {
        std::vector<std::size_t>& indices = table[key];
        if (indices.empty() || indices.back() != index) indices.push_back(index);
    };
    enter(wholes, form);
    for (const std::string_view part : scopes_of(form)) {
        if (part.data() != form.data()) enter(tails, form.substr(static_cast<std::size_t>(part.data() - form.data())));
    }
}

std::vector<std::size_t> NameIndex::Tier::match(const std::string& wanted, bool anchored) const {
    if (const auto whole = wholes.find(wanted); whole != wholes.end()) return whole->second;
    const auto tail = tails.find(wanted);
    return anchored || tail == tails.end() ? std::vector<std::size_t>{} : tail->second;
}

NameIndex::NameIndex(std::span<const std::string_view> names, Namespaces namespaces)
    : namespaces_{std::move(namespaces)} {
    const bool has_inline = std::ranges::any_of(namespaces_, [](const auto& each) { return each.second; });
    for (const std::string_view name : names) {
        const std::string& whole = names_.emplace_back(canonical(name));
        for (const std::string& form : forms_of(whole)) exact_.add(form, names_.size() - 1);
        if (!has_inline) continue;
        for (const std::string& form : forms_of(without_inline_scopes(whole, namespaces_)))
            inlined_.add(form, names_.size() - 1);
    }
}

bool NameIndex::fits_with_gaps(std::string_view form, std::string_view wanted, std::size_t at) const {
    for (; at < form.size(); ++at, wanted.remove_prefix(1)) {
        std::size_t end = at;
        while (end < form.size() && is_word_char(form[end])) ++end;
        if (at > 0 && form[at - 1] == ':' && end != at && form.substr(end, 2) == "::" &&
            !wanted.starts_with(form.substr(at, end + 2 - at))) {
            std::size_t start = at;
            while (start > 0 && (is_word_char(form[start - 1]) || form[start - 1] == ':')) --start;
            const auto known = namespaces_.find(form.substr(start, end - start));
            return (known == namespaces_.end() || known->second) && fits_with_gaps(form, wanted, end + 2);
        }
        if (wanted.empty() || wanted.front() != form[at]) return false;
    }
    return wanted.empty();
}

std::vector<std::size_t> NameIndex::match_with_gaps(const Tier& tier, const std::string& wanted, bool anchored) const {
    if (!contains(wanted, "::")) return {};
    const std::string last{scopes_of(forms_of(wanted).back()).back()};
    const auto fits = [&](const std::string& form) {
        const std::vector<std::string_view> parts = scopes_of(form);
        return std::ranges::any_of(std::span{parts}.first(anchored ? 1 : parts.size()), [&](std::string_view part) {
            return wanted.starts_with(part.substr(0, part.find_first_of("<("))) &&
                   fits_with_gaps(form, wanted, static_cast<std::size_t>(part.data() - form.data()));
        });
    };
    std::vector<std::size_t> found;
    for (const Table* const table : {&tier.wholes, &tier.tails}) {
        const auto candidates = table->find(last);
        if (candidates == table->end()) continue;
        std::ranges::copy_if(candidates->second, std::back_inserter(found), [&](std::size_t i) {
            return std::ranges::any_of(forms_of(without_decoration(names_[i])), fits);
        });
    }
    return found;
}

std::vector<std::size_t> NameIndex::match(std::string_view query) const {
    std::string wanted = canonical(query);
    if (wanted.starts_with('&')) wanted.erase(0, 1);
    const bool anchored = wanted.starts_with("::");
    if (anchored) wanted.erase(0, 2);
    for (const bool only_whole : {true, anchored}) {
        for (const Tier* const tier : {&exact_, &inlined_}) {
            if (std::vector<std::size_t> found = tier->match(wanted, only_whole); !found.empty()) return found;
        }
    }

    const Loose& loose = loose_.get([&] {
        Loose tiers;
        for (std::size_t i = 0; i < names_.size(); ++i) {
            const std::vector<std::string> forms = forms_of(without_decoration(names_[i]));
            for (const std::string& form : forms) tiers.undecorated.add(form, i);
            for (const std::string& head : {forms[2], without_inline_scopes(forms[2], namespaces_)}) {
                for (const std::string& form : with_fewer_arguments(head)) tiers.defaulted.add(form, i);
            }
        }
        return tiers;
    });
    wanted = without_decoration(wanted);
    std::vector<std::size_t> found = loose.undecorated.match(wanted, anchored);
    if (found.empty()) found = loose.defaulted.match(wanted, anchored);
    return found.empty() ? match_with_gaps(loose.undecorated, wanted, anchored) : found;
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

std::size_t find_lone_colon(std::string_view name) noexcept {
    std::size_t at = name.find(':');
    while (at != std::string_view::npos && name.substr(at).starts_with("::")) at = name.find(':', at + 2);
    return at;
}

bool is_same_file(std::string_view a, std::string_view b) noexcept {
    const auto plain = [](char c) { return is_letter(c) || is_digit(c) ? c : '_'; };
    return std::ranges::equal(a, b, {}, plain, plain);
}

}  // namespace cuload::detail
