#include "runtime/modules/whole.hpp"

#include "image/symbols/symbols.hpp"
#include "runtime/imports.hpp"
#include "runtime/modules/on_demand.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

/// A preparation, with what it refers to.
struct Recipe {
    Recipe(const Source& source, const Context& context, LoadOptions given, const Reloading& reloading)
        : options{std::move(given)},
          task{.goal = Goal::load,
               .target = target_in(context),
               .options = options,
               .prefer_lto = options.compile.output == Format::lto,
               .background = reloading.background,
               .read = reloading.read,
               .precompiled = reloading.precompiled},
          preparation{std::holds_alternative<Image>(source)
                          ? Preparation{Inputs::of({&std::get<Image>(source), 1}, task), task}
                          : Preparation{std::get<std::vector<Path>>(source), task}} {}

    LoadOptions options;
    Task task;
    Preparation preparation;
};

/// A plain module: one unit, which is the storage of its own variables.
class Whole final : public Instance {
public:
    Whole(std::unique_ptr<Recipe> recipe, Prepared prepared, const Context& its_context)
        : Instance{its_context, prepared.code},
          recipe_{std::move(recipe)},
          unit_{make<Unit>(prepared, context)},
          imports_{std::move(prepared.externs)},
          tables_{std::move(prepared.tables)} {}

    void load() override {
        if (!recipe_) return;
        imports_.bind(*this);
        load_any_entry();
        for (const PointerTable& table : tables_) imports_.fill(table, unit_, {});
        if (tables_.empty() && find_address(native(), std::string{pointer_table_prefix} + '0')) {
            fail(Cause::invalid_argument,
                 fmt::format("{} was rewritten for the imports of another load, and has none here", image_.name()),
                 "load the original PTX or source");
        }
        recipe_.reset();
    }

    std::string log() const override { return unit_->log(); }
    CUmodule native() const override { return unit_->module(); }
    const Imports* imports() const override { return tables_.empty() ? nullptr : &imports_; }

private:
    void load_any_entry() {
        while (true) {
            try {
                return unit_->load();
            } catch (const Error& refusal) {
                const std::optional<Prepared> next = recipe_->preparation.instead_of(refusal);
                if (!next) throw;
                unit_ = make<Unit>(*next, context);
                image_ = next->code;
            }
        }
    }

    /// Until it has loaded.
    std::unique_ptr<Recipe> recipe_;
    Handle<Unit> unit_;
    Imports imports_;
    std::vector<PointerTable> tables_;
};

}  // namespace

Handle<Instance> compile_instance(const Source& source, const Context& context, const LoadOptions& options,
                                  const Reloading& reloading) {
    auto recipe = std::make_unique<Recipe>(source, context, options, reloading);
    Prepared prepared = recipe->preparation.first();
    Handle<Instance> instance;
    if (prepared.partition) {
        instance = on_demand(std::move(prepared), context, options, reloading.background);
    } else {
        instance = make<Whole>(std::move(recipe), std::move(prepared), context);
    }
    instance->strict = options.strict;
    return instance;
}

}  // namespace cuload::detail
