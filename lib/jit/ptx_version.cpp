#include "diagnose/selection.hpp"
#include "image/ptx/lexer.hpp"
#include "image/releases.hpp"
#include "jit/prepare.hpp"
#include "jit/ptx_route.hpp"
#include "jit/targets.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

Version version_of(const Image& ptx) { return ptx.entries().front().ptx_version; }

bool reads(std::optional<Version> release, const Image& ptx) {
    const std::optional<Version> newest = release ? newest_ptx(*release) : std::nullopt;
    return !newest || version_of(ptx) <= *newest;
}

/// Compilers stamp their newest version on all that they write, whether or not the code uses anything new.
Image relabel(const Image& ptx, Version version) {
    ImageContent content = static_cast<const ImageContent&>(ptx.data());
    std::string text{content.blob.text()};
    ptx::Lexer lexer{text};
    lexer.next();
    text.replace(lexer.position(), lexer.peek().text.size(), version.str());
    content.blob = Blob::copy_of(text);
    if (!content.written_as) content.written_as = version_of(ptx);
    content.entries.front().ptx_version = version;
    content.entries.front().size = text.size();
    return make_image(std::move(content));
}

}  // namespace

Fitted fit_to_driver(const Image& ptx, const Job& job, std::optional<Version> toolkit) {
    if (reads(job.target.driver, ptx)) return {ptx, false};
    const std::string driver = describe_driver(job.target.driver.value());
    const Version readable = newest_ptx(*job.target.driver).value();
    if (job.options.strict) throw ptx_too_new(ptx, driver, readable, "strict mode makes no repairs");

    const std::string problem = fmt::format("{} is PTX {}, newer than the {} that {} reads", ptx.name(),
                                            version_of(ptx).str(), readable.str(), driver);
    if (toolkit && job.options.jit.backend != Backend::driver && can_serve(*toolkit, job.target) &&
        reads(toolkit, ptx)) {
        return {with_warning(ptx,
                             fmt::format("{}, so it takes the CUDA {} toolkit to compile it", problem, toolkit->str())),
                true};
    }
    return {with_warning(relabel(ptx, readable),
                         fmt::format("{}, so it is compiled as .version {}", problem, readable.str())),
            false};
}

Image fit_to_toolkit(const Image& ptx, const Job& job, Version toolkit) {
    if (reads(toolkit, ptx)) return ptx;
    const Version readable = newest_ptx(toolkit).value();
    const std::string reader = fmt::format("the CUDA {} toolkit here", toolkit.str());
    if (job.options.strict && job.goal != Goal::check)
        throw ptx_too_new(ptx, reader, readable, "strict mode makes no repairs");
    return with_warning(
        relabel(ptx, readable),
        fmt::format("{} is PTX {}, newer than {} reads, so it is {} as .version {}", ptx.name(), version_of(ptx).str(),
                    reader, job.goal == Goal::check ? "verified" : "compiled", readable.str()));
}

}  // namespace cuload::detail
