#include "runtime/modules/whole.hpp"

#include "image/symbols/symbols.hpp"
#include "runtime/imports.hpp"
#include "runtime/modules/constructors.hpp"
#include "runtime/modules/on_demand.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

bool has_pointer_table(const Image& code) {
    if (code.format() != Format::ptx) return code.data().has_pointer_table;
    return code.data().outline().by_name.contains(std::string{pointer_table_prefix} + '0');
}

/// A plain module: one unit, which is the storage of its own variables.
class Whole final : public Instance {
public:
    Whole(std::unique_ptr<Preparation> preparation, Loadable loadable, const Context& its_context)
        : Instance{its_context, loadable.code},
          preparation_{std::move(preparation)},
          unit_{make<Unit>(loadable, context)},
          imports_{std::move(loadable.externs)},
          tables_{std::move(loadable.tables)} {}

    void load() override {
        if (!preparation_) return;
        imports_.bind(*this);
        load_any_entry();
        for (const PointerTable& table : tables_)
            imports_.fill(table, unit_, [&](const std::string& symbol) { return elsewhere.at(symbol); });
        if (tables_.empty() && has_pointer_table(image_)) {
            fail(Cause::invalid_argument,
                 fmt::format("{} was rewritten to use the variables of another load, and has none here", image_.name()),
                 "load the original PTX or source");
        }
        run_constructors(*this);
        preparation_.reset();
    }

    std::string log() const override { return unit_->log(); }
    CUmodule native() const override { return unit_->module(); }
    Handle<Resource> unit_of(const std::string& /*symbol*/) override { return unit_; }
    const Imports* imports() const override { return imports_.all().empty() ? nullptr : &imports_; }

private:
    void load_any_entry() {
        while (true) {
            try {
                return unit_->load();
            } catch (const Error& refusal) {
                const std::optional<Loadable> next = preparation_->instead_of(refusal);
                if (!next) throw;
                unit_ = make<Unit>(*next, context);
                image_ = next->code;
            }
        }
    }

    /// Until it has loaded.
    std::unique_ptr<Preparation> preparation_;
    Handle<Unit> unit_;
    Imports imports_;
    std::vector<PointerTable> tables_;
};

}  // namespace

Task load_task(const Context& context, const LoadOptions& options) {
    return {Goal::load, target_in(context), options, options.compile.output == Format::lto};
}

Handle<Instance> compile_instance(std::vector<Input> inputs, const Task& task, const Context& context) {
    auto preparation = std::make_unique<Preparation>(std::move(inputs), task);
    Prepared prepared = preparation->first();
    auto* const parted = std::get_if<Parted>(&prepared);
    Handle<Instance> instance =
        parted != nullptr ? on_demand(std::move(*parted), context, task.background)
                          : make<Whole>(std::move(preparation), std::get<Loadable>(std::move(prepared)), context);
    instance->elsewhere = task.elsewhere;
    return instance;
}

}  // namespace cuload::detail
