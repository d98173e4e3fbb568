#include "jit/plan/strict.hpp"

namespace cuload::detail {

void warn_or_refuse(std::vector<std::string>& warnings, std::string warning, const Error& refusal,
                    const LoadOptions& options) {
    if (options.strict) throw Error{refusal};
    if (!warning.empty()) warnings.push_back(std::move(warning));
}

void warn_or_refuse(std::vector<std::string>& warnings, std::string warning, Cause cause, const LoadOptions& options) {
    const Error refusal{cause, warning, {.hint = "put that right, or turn strict off"}};
    warn_or_refuse(warnings, std::move(warning), refusal, options);
}

}  // namespace cuload::detail
