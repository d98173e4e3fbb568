#include "link.hpp"

#include <map>
#include <mutex>

#include "calls.hpp"
#include "cuda/linkers.hpp"
#include "diagnose/load_errors.hpp"
#include "image/formats/fatbin.hpp"
#include "image/select.hpp"
#include "jit/run/lto_symbols.hpp"
#include "repair.hpp"
#include "report.hpp"
#include "support/text.hpp"

namespace cuload::exec {

using namespace detail;

namespace {

struct Links {
    std::mutex mutex;
    std::map<CUlinkState, std::vector<Code>> inputs;
};

/// The input with a lower `.version`, if that is what it needs.
std::optional<Image> relabelled_input(const Code& code) try {
    if (code.images().size() != 1) return std::nullopt;
    const Image lowered = readable(select_code(code.image(), current_target(), Purpose::link));
    return lowered.data().written_as ? std::optional{lowered} : std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

/// The program's link has its log, if it asked for one. So the input is given to a link of cuload's.
void explain_input(const Code& code, CUresult result) try {
    const Target target = current_target();
    const Image input = readable(select_code(code.image(), target, Purpose::link));
    throw explain_load_failure(input, target, result,
                               link_with_driver({{link_item(input)}}, target.arch, {}, Verbose::no).log);
} catch (...) {
    report_failure(diagnosis(), {});
}

}  // namespace

CUresult add_to_link(CUlinkState link, const Code& code, unsigned count, CUjit_option* keys, void** values,
                     const Plainly& plainly) {
    report_other_code(code.name());
    CUresult result = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    if (const std::optional<Image> lowered = relabelled_input(code)) {
        const Blob fatbin = write_fatbin({&*lowered, 1});
        result = real().cuLinkAddData(link, CU_JIT_INPUT_FATBINARY, const_cast<std::byte*>(fatbin.bytes().data()),
                                      fatbin.size(), code.name().c_str(), count, keys, values);
        if (result == CUDA_SUCCESS) report_repair(join(lowered->warnings(), "; "));
    }
    if (result != CUDA_SUCCESS) result = plainly();
    if (lacks_code(result)) explain_input(code, result);
    if (result != CUDA_SUCCESS) return result;
    auto& links = per_process<Links>();
    const std::lock_guard lock{links.mutex};
    links.inputs[link].push_back(code);
    return result;
}

void report_link(CUlinkState link, CUresult result) try {
    if (!lacks_code(result) && result != CUDA_ERROR_UNKNOWN && result != CUDA_ERROR_NOT_FOUND) return;
    auto& links = per_process<Links>();
    std::unique_lock lock{links.mutex};
    const std::vector<Code> codes = links.inputs[link];
    lock.unlock();
    std::vector<Image> inputs;
    for (const Code& each : codes) inputs.insert(inputs.end(), each.images().begin(), each.images().end());
    explain_link(inputs, result);
} catch (...) {
    report_failure(diagnosis(), {});
}

void forget_link(CUlinkState link) {
    auto& links = per_process<Links>();
    const std::lock_guard lock{links.mutex};
    links.inputs.erase(link);
}

}  // namespace cuload::exec
