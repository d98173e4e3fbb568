#include "cut.hpp"

#include <algorithm>

#include "calls.hpp"
#include "cuda/context.hpp"
#include "image/symbols/symbols.hpp"
#include "rewrite/per_kernel.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/threads/exit.hpp"
#include "support/threads/parallel.hpp"
#include "support/threads/workers.hpp"

namespace cuload::exec {

using namespace detail;

namespace {

/// Whether the code has an access by which it could see a write that is made while it runs.
bool may_poll(std::string_view ptx) {
    for (const std::string_view word : {"ld.volatile", "ld.acquire", "ld.relaxed", "ld.mmio", ".cv.", "atom."}) {
        for (std::size_t at = 0; (at = ptx.find(word, at)) != npos; at += word.size()) {
            if (!contains(ptx.substr(at, ptx.find(' ', at) - at), ".shared")) return true;
        }
    }
    return false;
}

/// Not a literal, nor one of the empty objects that the C++ library's headers put into every file.
bool is_for_host(const Variable& variable) {
    return !is_literal(variable.symbol) && (variable.size > 1 || !contains(variable.symbol, "_INTERNAL_"));
}

}  // namespace

Hidden::~Hidden() {
    const Driver* const cuda = try_driver();
    if (result_ != CUDA_SUCCESS || cuda == nullptr) return;
    const RelaxedCapture relaxed{*cuda};
    real().cuLibraryUnload(handle_);
}

std::shared_ptr<Cut> Cut::of(const Image& ptx) {
    const ptx::Outline& outline = ptx.data().outline();
    if (!outline.understood || !outline.symbols.undefined.empty() || outline.symbols.kernels.size() < 2) return nullptr;
    auto cut = std::make_shared<Cut>(ptx);
    return cut->partition_.obstacle() ? nullptr : cut;
}

std::vector<std::string> Cut::kernels() const {
    std::vector<std::string> symbols;
    for (const KernelInfo& each : ptx().data().outline().symbols.kernels) symbols.push_back(each.symbol);
    return symbols;
}

std::size_t Cut::index_of(std::string_view symbol) const {
    const ptx::Outline& outline = ptx().data().outline();
    const auto found = outline.by_name.find(symbol);
    if (found == outline.by_name.end()) return joint();
    const ptx::Statement& statement = outline.statements[found->second];
    return statement.role == ptx::Role::kernel && statement.defined ? found->second : joint();
}

const Hidden& Cut::library_of(std::string_view symbol) {
    const std::optional<Hidden>& own = part(index_of(symbol));
    return own ? *own : *part(joint());
}

void Cut::load_variables_before(std::string_view kernel) {
    if (!parts_[index_of(kernel)].may_wait) return;
    const std::vector<Variable>& variables = ptx().data().outline().symbols.variables;
    const auto first = std::ranges::find_if(variables, is_for_host);
    CUcontext current = nullptr;
    if (first == variables.end() || driver().ctx_get_current(&current) != CUDA_SUCCESS || current == nullptr) return;
    library_of({}).ask([&](CUlibrary joint) {
        CUdeviceptr address = 0;
        return real().cuLibraryGetGlobal(&address, nullptr, joint, first->symbol.c_str());
    });
}

const std::optional<Hidden>& Cut::part(std::size_t index) {
    Part& part = parts_[index];
    std::call_once(part.made, [&] {
        const bool is_joint = index == joint();
        if (!is_joint && !partition_.shares_nothing(index)) return;
        const Image text = is_joint ? joint_text() : with_text(ptx(), partition_.module_of(index));
        log(LogLevel::info, "compiling {} of the {} bytes of PTX in {}, for {}", text.bytes().size(),
            ptx().bytes().size(), ptx().name(), is_joint ? "what its kernels share" : ptx().data().graph()[index].name);
        if (!is_joint) compile_ahead();
        part.may_wait = !is_joint && may_poll(text.data().blob.text());
        part.library.emplace(Submission{text, {}, is_joint});
    });
    return part.library;
}

Image Cut::joint_text() const {
    ptx().data().graph().read_all(thread_count(0));
    ptx::Indices tied;
    for (const std::string& each : kernels()) {
        if (!partition_.shares_nothing(index_of(each))) tied.insert(index_of(each));
    }
    return with_only(ptx(), std::move(tied));
}

/// It starts once the program has waited for as many kernels as each core would have to compile. So a program that
/// uses a few wastes nothing, and one that uses all waits about twice as long as it must.
void Cut::compile_ahead() {
    constexpr std::size_t few = 8;
    const unsigned threads = thread_count(0);
    if (++pieces_ != std::max(few, ptx().data().outline().symbols.kernels.size() / threads)) return;
    guard_exit();  // again, since the driver's compiler has made its statics by now
    struct Compilers : Workers {};
    for (const std::string& each : kernels()) {
        const auto job = [weak = weak_from_this(), index = index_of(each)] {
            try {
                const ForkDelay delay;  // a child would need the locks of the driver's compiler, even to exit
                if (const std::shared_ptr<Cut> self = weak.lock(); self && !self->stopped_) self->part(index);
            } catch (...) {
                log(LogLevel::debug, "compiling ahead failed: {}", current_error().message());
            }
        };
        per_process<Compilers>().run(job, threads);
    }
}

}  // namespace cuload::exec
