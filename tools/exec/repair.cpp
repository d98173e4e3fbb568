#include "repair.hpp"

#include "cuda/ptxas.hpp"
#include "diagnose/link_errors.hpp"
#include "diagnose/load_errors.hpp"
#include "jit/machine.hpp"
#include "jit/plan/rules.hpp"
#include "jit/prepare.hpp"
#include "report.hpp"
#include "rewrite/edits.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/results.hpp"

namespace cuload::exec {

using namespace detail;

namespace {

Task task_for(Backend backend, const Options& options = {}) {
    return {.goal = Goal::load,
            .target = current_target(),
            .options = {.jit = {.backend = backend}, .strict = !options.why_no_repair.empty()},
            .quiet = true,
            .for_its_owner = true};
}

/// Throws the diagnosis of the first entry, if the driver takes none.
Image load_prepared(const Image& image, Backend backend, const Options& options,
                    const std::function<CUresult(Submission)>& load) {
    const Task task = task_for(backend, options);
    Preparation preparation{{{image}}, task};
    std::optional<Error> first;
    for (std::optional next = std::get<Loadable>(preparation.first()); next; next = preparation.instead_of(*first)) {
        const Submission submission{next->code, options, true};
        // Of a format that cuload does not know, it may not even have all the bytes.
        const bool is_known = next->code.entries().front().kind != Format::unknown;
        const CUresult result = is_known ? load(submission) : CUDA_ERROR_NO_BINARY_FOR_GPU;
        if (result == CUDA_SUCCESS) return next->code;
        if (!first) first = explain_load_failure(next->code, task.target, result, submission.logs.error_log());
    }
    throw Error{first.value()};
}

/// Whether the toolkit here may read what the driver does not.
bool toolkit_may_serve(const Options& options) {
    return options.keys.empty() && options.why_no_repair.empty() && ptxas_version() > driver().version &&
           can_serve(ptxas_version(), current_target());
}

}  // namespace

bool lacks_code(CUresult result) noexcept {
    switch (result) {
        case CUDA_ERROR_INVALID_IMAGE:
        case CUDA_ERROR_NO_BINARY_FOR_GPU:
        case CUDA_ERROR_INVALID_PTX:
        case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        case CUDA_ERROR_JIT_COMPILATION_DISABLED:
        case CUDA_ERROR_INVALID_SOURCE:
        case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
        case CUDA_ERROR_SHARED_OBJECT_INIT_FAILED: return true;
        default: return false;
    }
}

Image readable(const Image& code) {
    Step step{.action = Step::Action::driver_jit};
    const InputFacts facts = facts_of(code);
    fit_ptx(step, {&facts, 1}, task_for(Backend::driver));
    return with_warnings(ptx::relabelled(code, step.reads_ptx), step.warnings);
}

void repair(const Code& code, CUresult refusal, const Options& options,
            const std::function<CUresult(Submission)>& load) {
    const Image loaded = [&] {
        try {
            return load_prepared(code.image(), Backend::driver, options, load);
        } catch (const Error& error) {
            if (error.cause() != Cause::driver_too_old || !toolkit_may_serve(options)) throw;
            return load_prepared(code.image(), Backend::toolkit, options, load);
        }
    }();
    const std::string refused = fmt::format("the driver refuses {} as it is [{}]", code.name(), result_name(refusal));
    if (!options.why_no_repair.empty())
        fail(Cause::driver, refused + ", and strict mode makes no repairs", "look for a build of it for this driver");
    const std::string route = loaded.data().record.route.empty() ? "" : loaded.data().record.route.back().description;
    report_repair(loaded.warnings().empty()
                      ? fmt::format("{}, so it is given its code by itself, through {}", refused, route)
                      : join(loaded.warnings(), "; "));
}

void explain_link(const std::vector<Image>& inputs, CUresult result) {
    Task task = task_for(Backend::driver);
    task.always_link = true;
    task.options.jit.cache = false;
    if (!inputs.empty()) Preparation{inputs_of(inputs), task}.first();
    throw explain_link_failure(inputs.empty() ? "the program's code" : inputs.front().name(), {}, result);
}

Error diagnosis(const Options& options) {
    const Error error = current_error();
    // Strict mode is how a load is kept from repairing, but nobody here has asked for it by that name.
    const std::string reason = fmt::format("exec makes no repair, since {}", options.why_no_repair);
    return {error.cause(),
            replace_all(error.message(), "strict mode makes no repairs", reason),
            {.hint = replace_all(error.hint(), ", or turn strict off", ""), .log = error.log()}};
}

}  // namespace cuload::exec
