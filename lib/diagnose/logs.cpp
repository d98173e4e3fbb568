#include "diagnose/logs.hpp"

#include <cstdint>

#include "names/demangle.hpp"
#include "support/text.hpp"

namespace cuload::detail {

Complaint first_complaint(std::string_view log) {
    // "ptxas FILE, line 12; error   : TEXT" or "ptxas fatal   : TEXT on line 12"
    for (const std::string_view line : split(log, '\n')) {
        for (const std::string_view severity : {"error   : ", "fatal   : ", "error : ", "error: "}) {
            const std::string_view text = after(line, severity);
            if (text.empty()) continue;
            const std::string_view place =
                contains(line, ", line ") ? after(line, ", line ") : after(text, " on line ");
            return {trim(text), leading_number<int>(place).value_or(0)};
        }
    }
    const std::string_view first = line_at(trim(log), 1);
    return {first.empty() ? "the compiler failed without saying why" : first};
}

std::string in_plain_terms(std::string_view complaint) {
    const bool sizes = contains(complaint, " bytes");
    std::string text;
    for (std::size_t at = 0; at < complaint.size();) {
        std::size_t end = at;
        while (end < complaint.size() && is_word_char(complaint[end])) ++end;
        const std::string_view word = complaint.substr(at, end == at ? 1 : end - at);
        const auto number =
            sizes && word.starts_with("0x") ? whole_number<std::uint64_t>(word.substr(2), 16) : std::nullopt;
        text += number ? std::to_string(*number) : source_name(word);
        at += word.size();
    }
    return text;
}

bool is_limit(std::string_view complaint) noexcept {
    return contains(complaint, "too much") || contains(complaint, "Insufficient registers") ||
           contains(complaint, "Register allocation failed") || contains(complaint, "max regcount");
}

std::string hint_for_limit(std::string_view complaint) {
    if (contains(complaint, "shared"))
        return "declare the array extern __shared__, and give its size as Launch::shared_bytes";
    if (contains(complaint, "constant")) return "move the largest variables from __constant__ to __device__ memory";
    if (contains(complaint, "parameter")) return "pass the largest parameter by pointer";
    if (contains(complaint, "local")) return "move large local arrays to global memory";
    return "raise the register limit, or loosen the kernel's __launch_bounds__";
}

}  // namespace cuload::detail
