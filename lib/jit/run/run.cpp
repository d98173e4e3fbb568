#include "jit/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/ptx/lexer.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace cuload::detail {

Step RouteWalk::take() {
    Step step = route_.steps.at(next_++);
    log(LogLevel::debug, "route: {}", step.describe());
    step.warnings.insert(step.warnings.begin(), excuses_.begin(), excuses_.end());
    return step;
}

bool RouteWalk::excuse(const Step& step, const Error& error) {
    if (!has_next() || std::ranges::count(step.excused, error.cause()) == 0) return false;
    // That the driver refuses a later release's cubin is only what the next step says.
    if (route_.steps[next_].action == Step::Action::take_ptx) return true;
    const bool whole = step.action == Step::Action::ptxas_per_kernel;
    excuses_.push_back(fmt::format("{}: {}", whole ? "compiled whole and not per kernel" : "a compiler was passed over",
                                   error.message()));
    return true;
}

BuildRecord record_of(const Step& step) { return {.warnings = step.warnings, .route = {step.describe()}}; }

Image readable_for(const Step& step, const Image& code) {
    const Version written = code.entries().front().ptx_version;
    if (code.format() != Format::ptx || !step.reads_ptx || written <= *step.reads_ptx) return code;
    ImageContent content = static_cast<const ImageContent&>(code.data());
    std::string text{content.blob.text()};
    ptx::Lexer lexer{text};
    lexer.next();
    text.replace(lexer.position(), lexer.peek().text.size(), step.reads_ptx->str());
    content.blob = Blob::copy_of(text);
    content.written_as = written;
    content.entries.front().ptx_version = *step.reads_ptx;
    content.entries.front().size = text.size();
    return make_image(std::move(content));
}

std::vector<std::string> all_flags(const Step& step) {
    std::vector<std::string> flags = step.flags;
    if (!step.threads_flag.empty()) flags.push_back(step.threads_flag);
    return flags;
}

void warn_or_refuse(std::vector<std::string>& warnings, std::string warning, Cause cause, const LoadOptions& options) {
    if (options.strict) fail(cause, warning, "put that right, or turn strict off");
    warnings.push_back(std::move(warning));
}

}  // namespace cuload::detail
