#include "offsets.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cli {
namespace {

/// An image may say anything, and a name from it is about to become code.
bool is_identifier(std::string_view name) {
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
    return !name.empty() && is_letter(name.front()) &&
           std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

/// Only a member that the host type has, and shows, is checked.
std::string if_present(const std::string& member, const std::string& check) {
    return fmt::format(R"(#ifndef {0}
        if constexpr (requires {{ requires ::std::is_member_object_pointer_v<decltype(&Host::{0})>; }})
            {1};
#endif
)",
                       member, check);
}

}  // namespace

std::string OffsetChecks::struct_for(const std::vector<cuload::Field>& scalars, const std::string& path) {
    std::string body;
    std::map<std::string, std::vector<cuload::Field>> inner;
    for (cuload::Field field : scalars) {
        const std::string member = field.name.substr(0, field.name.find_first_of(".["));
        const std::size_t dot = field.name.find('.');
        // Of an array of structs, the first element tells all.
        const bool is_first = field.name.find_first_not_of("[0]", member.size()) == dot;
        if (!is_identifier(member) || !is_first) continue;
        if (dot == std::string::npos) {
            body += if_present(member, fmt::format("static_assert(Start + __builtin_offsetof(Host, {0}) == {1}, "
                                                   R"("cuload: on the device, {2}{0} is at offset {1}"))",
                                                   member, field.offset, path));
        } else {
            field.name.erase(0, dot + 1);
            inner[member].push_back(std::move(field));
        }
    }
    for (const auto& [member, fields] : inner) {
        const std::string checks = struct_for(fields, path + member + '.');
        if (checks.empty()) continue;
        body += if_present(member, fmt::format("{0}::expect<::std::remove_all_extents_t<decltype(Host::{1})>, "
                                               "Start + __builtin_offsetof(Host, {1})>()",
                                               checks, member));
    }
    if (body.empty()) return {};
    const auto [named, is_new] = names_.try_emplace(body, fmt::format("cuload_offsets_{}", names_.size()));
    if (is_new) {
        text_ += fmt::format(R"(struct {} {{
    template <class Host, ::std::size_t Start>
    static constexpr void expect() noexcept {{
        if constexpr (requires {{ typename Host::value_type; ::std::tuple_size<Host>::value; }})
            expect<::std::remove_all_extents_t<typename Host::value_type>, Start>();
{}    }}
}};
)",
                             named->second, body);
    }
    return named->second;
}

std::string OffsetChecks::checked(const std::string& plain_type, const cuload::Layout& layout) {
    const std::string checks = struct_for(layout.scalars, "");
    return checks.empty() ? plain_type : fmt::format("::cuload::WithOffsets<{}, {}>", plain_type, checks);
}

std::string OffsetChecks::definitions() const {
    if (text_.empty()) return {};
    return fmt::format(
        "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Winvalid-offsetof\"\n{}#pragma GCC diagnostic "
        "pop\n\n",
        text_);
}

}  // namespace cli
