#include "library.hpp"

#include <algorithm>
#include <unordered_map>

#include "calls.hpp"
#include "image/select.hpp"
#include "repair.hpp"
#include "report.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

namespace cuload::exec {

using namespace detail;

namespace {

struct Handles {
    std::mutex mutex;
    std::unordered_map<const void*, Library::Found> owners;
};

/// One library serves every GPU, and the code that is chosen for one might not be right for another.
bool are_gpus_alike() {
    return std::ranges::all_of(devices(), [](const DeviceInfo& each) { return each.arch == devices().front().arch; });
}

/// Whether the runtime loads all the code that a program has, used or not.
bool loads_everything() {
    CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
    driver().module_get_loading_mode(&mode);
    return mode == CU_MODULE_EAGER_LOADING || environment("CUDA_MODULE_DATA_LOADING") == "EAGER";
}

bool may_cut() {
    const Version release = driver().version;
    return abilities_of(release).lazy_libraries && release <= calls_known_up_to && !loads_everything();
}

CUresult load_stand_in(CUlibrary* handle) {
    constexpr const char* empty = ".version 7.0\n.target sm_50\n.address_size 64\n";
    return real().cuLibraryLoadData(handle, empty, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

}  // namespace

CUresult Library::load(CUlibrary* handle, Code code, Options options, const Plainly& plainly) {
    report_other_code(code.name());
    if (!are_gpus_alike()) options.why_no_repair = "the GPUs differ; CUDA_VISIBLE_DEVICES can choose those of one kind";
    const auto library = std::make_shared<Library>(std::move(code), std::move(options));
    CUresult result = library->try_to_cut() ? load_stand_in(handle) : plainly();
    // Under eager loading, and for what is no image at all, the failure comes at once.
    const auto has_code = [](CUlibrary repaired) {
        unsigned count = 0;
        return real().cuLibraryGetKernelCount(&count, repaired);
    };
    library->was_refused_ = !library->cut_ && lacks_code(result);
    if (library->was_refused_ && !lacks_code(library->mend(result, has_code))) result = load_stand_in(handle);
    if (result != CUDA_SUCCESS) return result;
    library->handle_ = *handle;
    library->own(*handle, std::nullopt);
    return result;
}

bool Library::try_to_cut() try {
    const std::optional<Image> ptx = options_.allow_changes() && may_cut() ? code_.ptx() : std::nullopt;
    if (ptx) cut_ = Cut::of(readable(*ptx));
    return cut_ != nullptr;
} catch (const Error& error) {
    log(LogLevel::debug, "{} is left whole: {}", code_.name(), error.message());
    return false;
}

Library::Found Library::find(const void* handle) {
    auto& handles = per_process<Handles>();
    std::unique_lock lock{handles.mutex};
    const auto known = handles.owners.find(handle);
    const Found found = known == handles.owners.end() ? Found{} : known->second;
    lock.unlock();
    // A module ends with its context, and another may then have its address.
    return !found.context || is_alive(driver(), *found.context) ? found : Found{};
}

void Library::own(const void* handle, std::optional<Context> context) {
    Found found{shared_from_this(), context};
    auto& handles = per_process<Handles>();
    const std::lock_guard lock{handles.mutex};
    Found& known = handles.owners[handle];
    if (known.library.get() != this) handles_.push_back(handle);
    std::swap(known, found);
}

void Library::own(CUmodule module) {
    // A green context has the primary one's modules, which outlast it.
    const Context current = resolve_context({});
    own(module, current.primary == nullptr ? current : resolve_context({.context = current.primary}));
}

std::vector<CUlibrary> Library::all_with(std::string_view kernel) {
    auto& handles = per_process<Handles>();
    const std::lock_guard lock{handles.mutex};
    std::vector<CUlibrary> all;
    for (const auto& [handle, found] : handles.owners) {
        const Library& each = *found.library;
        if (handle == each.handle_ && each.cut_ && each.cut_->has_kernel(kernel)) all.push_back(each.handle_);
    }
    return all;
}

CUresult Library::unload() {
    if (const CUresult result = real().cuLibraryUnload(handle_); result != CUDA_SUCCESS) return result;
    if (cut_) cut_->stop();
    auto& handles = per_process<Handles>();
    const std::lock_guard lock{handles.mutex};
    for (const void* const each : handles_) {
        const auto known = handles.owners.find(each);
        if (known != handles.owners.end() && known->second.library.get() == this) handles.owners.erase(known);
    }
    return CUDA_SUCCESS;
}

CUresult Library::ask(std::string_view symbol, const Question& question) {
    if (was_refused_) return repaired_->ask(question);
    CUresult result = cut_ ? cut_->library_of(symbol).ask(question) : question(handle_);
    if (cut_ && result == CUDA_SUCCESS) {
        cut_->load_variables_before(symbol);
        if (const std::vector<std::string>& repairs = cut_->ptx().warnings(); !repairs.empty())
            std::call_once(repair_said_, [&] { report_repair(join(repairs, "; ")); });
    }
    if (cut_ && lacks_code(result)) {
        // The driver's verdict on the whole is the one that counts.
        std::call_once(whole_made_, [&] { whole_.emplace(Submission{code_.image(), {}, false}); });
        result = whole_->ask(question);
    }
    if (is_refusal(result)) result = mend(result, question);
    if (result == CUDA_SUCCESS) report_other_code(code_.name());
    return result;
}

CUresult Library::ask(std::string_view symbol, CUmodule module, const std::function<CUresult(CUmodule)>& question) {
    return ask(symbol, [&](CUlibrary library) {
        CUmodule home = module;
        const CUresult result = library == handle_ ? CUDA_SUCCESS : real().cuLibraryGetModule(&home, library);
        return result == CUDA_SUCCESS ? question(home) : result;
    });
}

/// Asked for a symbol of a library with no code for the GPU, some drivers only say that there is no such symbol.
bool Library::is_refusal(CUresult result) const try {
    if (result != CUDA_ERROR_NOT_FOUND) return lacks_code(result);
    const Image image = code_.image();
    const Target target = current_target();
    return best_first(image.entries(), target, Purpose::load).empty() && inputs_to_relink(image, target.arch).empty();
} catch (const Error&) {
    return false;
}

CUresult Library::mend(CUresult refusal, const Question& question) {
    std::call_once(mended_, [&] {
        try {
            repair(code_, refusal, options_, [&](Submission submission) {
                const CUresult result = repaired_.emplace(std::move(submission)).ask(question);
                return lacks_code(result) ? result : CUDA_SUCCESS;
            });
        } catch (...) {
            repaired_.reset();
            failure_ = diagnosis(options_);
        }
    });
    if (repaired_) return repaired_->ask(question);
    // Libraries such as cuDNN have code for other GPUs, which then fails in every healthy run.
    const bool may_be_unused = loads_everything();
    report_failure(*failure_, was_refused_ && !may_be_unused ? "" : code_.name());
    if (may_be_unused) report_other_code(code_.name());
    return refusal;
}

void Library::explain(CUresult result) {
    Options too_late = options_;
    if (too_late.why_no_repair.empty()) too_late.why_no_repair = "the program holds the kernel already";
    try {
        repair(code_, result, too_late, [](Submission submission) {
            return Hidden{std::move(submission)}.ask([](CUlibrary library) {
                CUmodule module = nullptr;
                return real().cuLibraryGetModule(&module, library);
            });
        });
    } catch (...) {
        report_failure(diagnosis(too_late), code_.name());
    }
}

}  // namespace cuload::exec
