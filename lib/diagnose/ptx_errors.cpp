#include "diagnose/ptx_errors.hpp"

#include "diagnose/logs.hpp"
#include "image/producer.hpp"
#include "image/reach.hpp"
#include "image/select.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

std::string hint_for_version(Version needed, Producer producer) {
    const Release* const release = first_release_with_ptx(needed);
    if (producer == Producer::clang) {
        return fmt::format("rebuild with --cuda-feature=+ptx{0}{1} (llc -mattr=+ptx{0}{1})", needed.major,
                           needed.minor);
    }
    return fmt::format(
        "write .version {} or later{}", needed.str(),
        release == nullptr ? "" : fmt::format(", or rebuild with CUDA {} or later", release->cuda.str()));
}

/// Whether a complaint could come from PTX that is merely newer than the compiler.
bool may_be_new_feature(std::string_view complaint, std::string_view line, Producer producer) {
    if (contains(complaint, "near ':'")) return true;  // a qualifier such as .param::entry
    // A directive that starts a statement is no news, and only shows that the one before has no end.
    const std::string directive = fmt::format(" {} ", between(complaint, "near '.", "'"));
    if (directive.size() > 2)
        return !contains(" reg param local shared const global entry func visible weak extern loc pragma ", directive);
    // Within the name of an instruction, only a modifier that is not known stops the parser, as in sin.approx.2pi.
    if (const std::string_view near = between(complaint, "near '", "'"); !near.empty() && is_word_char(near[0])) {
        const std::string_view instruction =
            trim(line.starts_with('@') ? line.substr(line.find_first_of(" \t") + 1) : line);
        if (contains(after(instruction.substr(0, instruction.find_first_of(" \t")), "."), near)) return true;
    }
    // A compiler declares its registers, so this is a special one.
    if (contains(complaint, "Unknown symbol '%")) return producer != Producer::person;
    return !contains(complaint, "Parsing error") && !contains(complaint, "Unknown symbol") &&
           !contains(complaint, "Duplicate") && !contains(complaint, "too much") && !contains(complaint, "non-ASCII") &&
           !needed_target(complaint);
}

struct Verdict {
    Cause cause = Cause::invalid_ptx;
    /// Added to the compiler's complaint.
    std::string remark{};
    std::string hint{};
};

Verdict judge_target(Arch needed, const Image& ptx, const Target& target) {
    const Producer producer = ptx.data().producer;
    if (runs_on(Format::ptx, needed, target.arch)) {
        return {.remark = fmt::format("; it needs {}", needed.str()), .hint = hint_to_target(producer, needed)};
    }
    return {.remark = fmt::format("; it needs {}, which {} is not", needed.str(), target.describe()),
            .hint = fmt::format("guard the instruction with #if __CUDA_ARCH__; to run it on such a GPU, {}",
                                hint_to_target(producer, needed))};
}

Verdict judge(std::string_view complaint, const Image& ptx, const Target& target) {
    const Producer producer = ptx.data().producer;
    if (const std::optional<Arch> needed = needed_target(complaint)) return judge_target(*needed, ptx, target);

    if (contains(complaint, "does not support .target")) {
        if (const Release* const first = first_release_with(ptx.entries().front().arch)) {
            return {.remark = fmt::format(", which needs .version {}", first->ptx.str()),
                    .hint = hint_for_version(first->ptx, producer)};
        }
    }
    if (const auto version = parse_version(after(complaint, "requires PTX ISA .version "))) {
        return {.remark = fmt::format(", and the file is .version {}", ptx.entries().front().ptx_version.str()),
                .hint = hint_for_version(*version, producer)};
    }
    if (contains(complaint, "_optix_")) return {.cause = Cause::undefined_symbol, .hint = std::string{optix_hint}};
    if (contains(complaint, "32-Bit")) return {.cause = Cause::wrong_architecture, .hint = hint_for_64_bits(producer)};
    if (is_limit(complaint)) return {.cause = Cause::resource_limit, .hint = hint_for_limit(complaint)};
    if (contains(complaint, "Unresolved extern")) {
        return {.cause = Cause::undefined_symbol,
                .hint = "link it with the code that defines that, built with -rdc=true"};
    }
    if (contains(complaint, "Unsupported .target") || contains(complaint, "higher than default SM")) {
        return {.cause = Cause::wrong_architecture,
                .remark = fmt::format("; the GPU is {}", target.describe()),
                .hint = hint_for_gpu(target.arch, compiler_at_hand(ptx))};
    }
    if (contains(complaint, "non-ASCII")) {
        return {
            .hint =
                "retype the line: it has a character, such as a no-break space or a curly quote, that is not ASCII"};
    }
    if (producer == Producer::person)
        return {.hint = "correct that line; the PTX ISA manual gives each instruction's forms"};
    return {.hint =
                "compilers seldom write bad PTX: look for an asm() statement behind that line, or an edit to the file"};
}

}  // namespace

std::optional<Arch> needed_target(std::string_view complaint) {
    if (const auto arch = Arch::parse(between(complaint, "requires .target ", " "))) return arch;
    if (!contains(complaint, "not supported on .target")) return std::nullopt;
    if (contains(complaint, "wgmma")) return Arch{90, Arch::Variant::specific};
    if (contains(complaint, "tcgen05")) return Arch{100, Arch::Variant::specific};
    const auto current = Arch::parse(between(complaint, ".target '", "'"));
    if (!current || current->sm() < 90 || current->variant() == Arch::Variant::specific) return std::nullopt;
    return Arch{current->sm(), Arch::Variant::specific};
}

Error explain_ptx_failure(const Image& ptx, const Target& target, const PtxFailure& failure) {
    const Complaint first = first_complaint(failure.log);
    const std::string complaint = in_plain_terms(first.text);
    const bool from_source = ptx.data().record.from_source;
    ErrorDetails details{
        .log = failure.log, .result = failure.result, .file = ptx.name(), .line = from_source ? 0 : first.line};

    std::string where = ptx.name();
    std::string quotation;
    std::string_view line;
    if (first.line > 0) {
        line = trim(line_at(ptx.data().blob.text(), static_cast<std::size_t>(first.line)));
        const std::string text = excerpt(line);
        if (!from_source) where += fmt::format(":{}", first.line);
        quotation = from_source ? "\n  in its PTX: " + text : fmt::format("\n  {} | {}", first.line, text);
    }

    if (const std::optional<Version> original = ptx.data().written_as) {
        const bool knows_original = failure.compiler_reads && *failure.compiler_reads >= *original;
        const bool names_version =
            contains(complaint, "requires PTX ISA") || contains(complaint, "does not support .target");
        if (names_version || (!knows_original && may_be_new_feature(complaint, line, ptx.data().producer))) {
            const Version lowered = ptx.entries().front().ptx_version;
            const bool for_driver = target.driver && newest_ptx(*target.driver) == lowered;
            return ptx_too_new(ptx.name(), *original, for_driver ? describe_driver(*target.driver) : "the toolkit here",
                               lowered, fmt::format("it does not compile as that: {}{}", complaint, quotation), details,
                               target.arch, compiler_at_hand(ptx));
        }
    }
    if (contains(complaint, "Unsupported .version")) {
        const Version readable = parse_version(after(complaint, "current version is '")).value_or(Version{});
        return ptx_too_new(ptx.name(), ptx.entries().front().ptx_version, "the compiler", readable,
                           "does not know that version", details, target.arch, compiler_at_hand(ptx));
    }

    const Verdict verdict = judge(complaint, ptx, target);
    const bool is_for_maker = ptx.data().in_host_file && verdict.cause != Cause::wrong_architecture;
    details.hint = is_for_maker ? "look for another release of it, or send this message to its maker" : verdict.hint;
    return {verdict.cause, fmt::format("{}: {}{}{}", where, complaint, verdict.remark, quotation), details};
}

}  // namespace cuload::detail
