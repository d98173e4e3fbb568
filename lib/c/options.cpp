#include <algorithm>
#include <charconv>

#include "handles.hpp"

namespace cuload::c {
namespace {

/// The text of one setting, in whichever form its key wants.
struct Value {
    std::string_view key;
    const char* given;

    [[noreturn]] void refuse_as(const std::string& wanted) const {
        refuse("the option " + std::string{key} +
                   (given == nullptr ? " has no value" : " cannot be '" + std::string{given} + "'"),
               "give " + wanted);
    }

    std::string text() const {
        if (given == nullptr) refuse_as("it one");
        return given;
    }

    template <class Integer>
    Integer number(std::string_view digits) const {
        Integer value{};
        const char* const first = digits.data();
        const auto [end, error] = std::from_chars(first, first + digits.size(), value);
        if (error != std::errc{} || end != first + digits.size() || digits.starts_with('-'))
            refuse_as("a whole number");
        return value;
    }

    int number() const { return number<int>(text()); }

    /// The place of the text among `words`.
    std::size_t choice(std::initializer_list<std::string_view> words) const {
        const auto* const found = std::ranges::find(words, text());
        if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
        std::string listed;
        for (const std::string_view word : words) listed.append(listed.empty() ? "one of " : ", ").append(word);
        refuse_as(listed);
    }

    bool flag() const { return given == nullptr || *given == '\0' || choice({"false", "true", "0", "1"}) % 2 == 1; }
};

void set_limit(Limits& limits, const Value& value) {
    const std::string setting = value.text();
    const std::size_t equals = setting.find('=');
    const std::string name = setting.substr(0, equals);
    std::size_t* const fields[] = {&limits.file_bytes, &limits.entry_bytes, &limits.expanded_bytes,
                                   &limits.entries,    &limits.nesting,     &limits.name_bytes};
    const std::size_t field = Value{value.key, name.c_str()}.choice(
        {"file_bytes", "entry_bytes", "expanded_bytes", "entries", "nesting", "name_bytes"});
    *fields[field] = value.number<std::size_t>(setting.substr(equals + 1));
}

/// Switching one output off leaves another as it is.
void set_output(CompileOptions& compile, Format output, const Value& value) {
    if (value.flag()) {
        compile.output = output;
    } else if (compile.output == output) {
        compile.output = Format::cubin;
    }
}

/// The library cannot tell the default standard from one that was given, and only that one wins over a database.
void settle_standard(cuload_options& options) {
    CompileOptions& compile = options.plugin.load.compile;
    if (!options.standard) return;
    compile.standard = *options.standard;
    if (compile.compile_commands.str().empty()) return;
    std::erase_if(compile.options, [](const std::string& option) { return option.starts_with("-std="); });
    compile.options.push_back("-std=c++" + std::to_string(compile.standard));
}

struct Key {
    std::string_view name;
    void (*set)(cuload_options& options, LoadOptions& load, const Value& value);
};

// clang-format off
constexpr Key keys[] = {
    {"arch",           [](auto& all, auto&, auto& value) { all.archs.emplace_back(value.text()); }},
    {"driver",         [](auto& all, auto&, auto& value) { all.driver = parse_driver_version(value.text()); }},
    {"require",        [](auto& all, auto&, auto& value) { all.require.push_back(value.text()); }},
    {"all",            [](auto& all, auto&, auto& value) { all.all = value.flag(); }},
    {"driver-only",    [](auto& all, auto&, auto& value) { all.driver_only = value.flag(); }},
    {"toolkit",        [](auto& all, auto&, auto& value) { all.configuration.toolkit = value.text(); }},
    {"cache-dir",      [](auto& all, auto&, auto& value) { all.configuration.cache_directory = value.text(); }},
    {"cache",          [](auto& all, auto&, auto& value) { all.configuration.cache = value.flag(); }},
    {"watch",          [](auto& all, auto&, auto& value) { all.plugin.watch = value.flag(); }},
    {"reset",          [](auto& all, auto&, auto& value) { all.plugin.reset.push_back(value.text()); }},
    {"detach-handles", [](auto& all, auto&, auto& value) { all.plugin.detach_handles = value.flag(); }},
    {"start-broken",   [](auto& all, auto&, auto& value) { all.plugin.start_broken = value.flag(); }},
    {"migrate-by-name", [](auto& all, auto&, auto& value) { all.plugin.migrate_by_name = value.flag(); }},
    {"separate-copy",  [](auto& all, auto&, auto& value) { all.plugin.separate_copy = value.flag(); }},
    {"device",         [](auto&, auto& load, auto& value) { load.device = value.number(); }},
    {"image",          [](auto&, auto& load, auto& value) { load.image = value.number(); }},
    {"limit",          [](auto&, auto& load, auto& value) { set_limit(load.limits, value); }},
    {"strict",         [](auto&, auto& load, auto& value) { load.strict = value.flag(); }},
    {"kernel",         [](auto&, auto& load, auto& value) { load.kernels.push_back(value.text()); }},
    {"per-kernel",     [](auto&, auto& load, auto& value) { load.per_kernel = value.flag(); }},
    {"on-demand",      [](auto&, auto& load, auto& value) { load.on_demand = value.flag(); }},
    {"on-demand-source", [](auto&, auto& load, auto& value) { load.on_demand_source = value.flag(); }},
    {"O",              [](auto&, auto& load, auto& value) { load.jit.optimization = value.number(); }},
    {"max-registers",  [](auto&, auto& load, auto& value) { load.jit.max_registers = value.number(); }},
    {"line-info",      [](auto&, auto& load, auto& value) { load.jit.line_info = value.flag(); }},
    {"debug",          [](auto&, auto& load, auto& value) { load.jit.debug = value.flag(); }},
    {"threads",        [](auto&, auto& load, auto& value) { load.jit.threads = static_cast<unsigned>(value.number()); }},
    {"include",        [](auto&, auto& load, auto& value) { load.compile.include_paths.emplace_back(value.text()); }},
    {"define",         [](auto&, auto& load, auto& value) { load.compile.defines.push_back(value.text()); }},
    {"std",            [](auto& all, auto&, auto& value) { all.standard = value.number(); settle_standard(all); }},
    {"instantiate",    [](auto&, auto& load, auto& value) { load.compile.instantiate.push_back(value.text()); }},
    {"nvrtc",          [](auto&, auto& load, auto& value) { load.compile.options.push_back(value.text()); }},
    {"relocatable",    [](auto&, auto& load, auto& value) { load.compile.relocatable = value.flag(); }},
    {"types",          [](auto&, auto& load, auto& value) { load.compile.types = value.flag(); }},
    {"lto",            [](auto&, auto& load, auto& value) { set_output(load.compile, Format::lto, value); }},
    {"ptx",            [](auto&, auto& load, auto& value) { set_output(load.compile, Format::ptx, value); }},
    {"compile-commands", [](auto& all, auto& load, auto& value) {
         load.compile.compile_commands = value.text(); settle_standard(all); }},
    {"compiler",       [](auto&, auto& load, auto& value) {
         load.compile.compiler = static_cast<Compiler>(value.choice({"automatic", "nvrtc", "nvcc", "nvrtc-first"})); }},
};
// clang-format on

/// The tool's dashes and its short flags pass too, and so do underscores.
std::string long_name(std::string_view key) {
    constexpr std::pair<std::string_view, std::string_view> letters[] = {
        {"I", "include"}, {"D", "define"}, {"G", "debug"}, {"j", "threads"}};
    std::string name{key.substr(std::min(key.find_first_not_of('-'), key.size()))};
    std::ranges::replace(name, '_', '-');
    for (const auto& [letter, word] : letters) {
        if (name == letter) return std::string{word};
    }
    return name;
}

}  // namespace

const cuload_options& or_defaults(const cuload_options* options) {
    // Never destroyed, so that the destructors of statics can use them. They own no memory.
    alignas(cuload_options) static std::byte storage[sizeof(cuload_options)];
    static const auto* const defaults = new (storage) cuload_options;
    return options != nullptr ? *options : *defaults;
}

}  // namespace cuload::c

using namespace cuload::c;

cuload_options* cuload_options_new() {
    return guarded(nullptr, [] { return new cuload_options; });
}

bool cuload_options_set(cuload_options* options, const char* key, const char* value, cuload_error** error) {
    return guarded(error, [&] {
        const std::string name = long_name(given(key, "key"));
        const auto* const known = std::ranges::find(keys, name, &Key::name);
        cuload_options& set = *given(options, "options");
        if (known != std::end(keys)) return known->set(set, set.plugin.load, {name, value});
        std::string all;
        for (const Key& each : keys) all.append(all.empty() ? "the keys are " : ", ").append(each.name);
        refuse("there is no option called '" + std::string{key} + "'", all);
    });
}

bool cuload_options_import(cuload_options* options, const char* name, const cuload_global* owned,
                           cuload_error** error) {
    return guarded(error, [&] {
        given(options, "options")->plugin.load.imports.emplace_back(given(name, "name"), given(owned, "owned")->bytes);
    });
}

bool cuload_options_context(cuload_options* options, void* context, cuload_error** error) {
    return guarded(error, [&] { given(options, "options")->plugin.load.context = static_cast<CUctx_st*>(context); });
}

bool cuload_configure(const cuload_options* options, cuload_error** error) {
    return guarded(error, [&] { configure(given(options, "options")->configuration); });
}

void cuload_options_free(cuload_options* options) { delete options; }
