#pragma once

#include <string>
#include <string_view>

// What ptxas, nvlink and the driver's JIT write, which is the same format.

namespace cuload::detail {

struct Complaint {
    std::string_view text{};
    /// 0 if it names none.
    int line = 0;
};

/// The first error in a log, without the tool's prefix.
Complaint first_complaint(std::string_view log);

/// With sizes in decimal and quoted symbols demangled.
std::string in_plain_terms(std::string_view complaint);

bool is_limit(std::string_view complaint) noexcept;
std::string hint_for_limit(std::string_view complaint);

}  // namespace cuload::detail
