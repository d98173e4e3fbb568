#include "image/ptx/outline.hpp"

#include <algorithm>

#include "image/ptx/declarations.hpp"
#include "image/ptx/function_pointers.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail::ptx {
namespace {

class Parser {
public:
    Parser(std::string_view text, std::string_view name, const Limits& limits)
        : text_{text}, name_{name}, limits_{limits}, lexer_{text} {}

    Outline read() {
        while (lexer_.peek()) {
            start_ = lexer_.position();
            try {
                statement();
            } catch (const Unreadable&) {
                outline_.understood = false;
                outline_.delimited = recover();
                if (!outline_.delimited) break;
                add_unknown();
            }
        }
        std::erase_if(outline_.externs, [&](const Variable& each) {
            return outline_.statements[outline_.by_name.at(each.symbol)].defined;
        });
        mark_function_pointers(outline_);
        return std::move(outline_);
    }

private:
    std::string_view since(std::size_t from) const {
        return text_.substr(from, std::max(lexer_.consumed(), from) - from);
    }

    void add(Statement statement) {
        enforce_limit(statement.name.size(), limits_.name_bytes, name_, "the length of a name", "name_bytes");
        statement.text = since(start_);
        outline_.statements.push_back(statement);
        outline_.enter_name(outline_.statements.size() - 1);
    }

    [[noreturn]] void refuse_cut() const {
        const std::size_t line = line_number(text_, start_);
        fail(Cause::damaged,
             fmt::format("{} is damaged: the PTX is cut short; it ends on line {}, inside what starts here:\n  {} | {}",
                         name_, line_number(text_, trim(text_).size()), line, excerpt(line_at(text_, line))),
             "copy or build it again, and pass its whole length; in a hand-written file, a ; or a } is missing");
    }

    /// Moves past a statement that was not understood. False if there is no telling where it ends.
    bool recover() {
        while (lexer_.peek() && lexer_.peek() != "{") {
            if (lexer_.next() == ";") return true;
        }
        if (skip_any_block(lexer_)) return true;
        // A stray brace, or one that is missing before a later function, is a mistake for the compiler to place.
        const std::string_view rest = text_.substr(start_);
        const std::string_view inside = after(rest, "{");
        if (!rest.starts_with('.') || contains(inside, ".entry") || contains(inside, ".func")) return false;
        refuse_cut();
    }

    /// It is taken to declare its first name outside parentheses, and to use every name in it.
    void add_unknown() {
        Lexer lexer{since(start_)};
        for (int depth = 0; lexer.peek() && (depth != 0 || lexer.peek().type != Token::Type::name); lexer.next())
            depth += (lexer.peek() == "(" ? 1 : 0) - (lexer.peek() == ")" ? 1 : 0);
        add({.name = lexer.peek().text, .body = since(start_), .defined = true});
    }

    std::string_view block() {
        if (lexer_.peek() != "{") throw Unreadable{};
        const Lexer before = lexer_;
        const Lexer::Block found = lexer_.skip_block();
        enforce_limit(found.depth, limits_.nesting, name_, "the nesting of braces", "nesting");
        if (!found.closed) {
            lexer_ = before;
            throw Unreadable{};
        }
        outline_.calls_indirectly |= found.calls_indirectly;
        if (found.reads_grid_state) outline_.read_grid_state.push_back(outline_.statements.size());
        return since(before.position());
    }

    void statement() {
        const Token first = lexer_.peek();
        if (first == ".version" && start_ != Lexer{text_}.position()) {
            fail(Cause::damaged,
                 fmt::format("{} is several PTX modules joined together: another starts on line {}", name_,
                             line_number(text_, start_)),
                 "load the modules one by one, or link them with a Linker");
        }
        if (first == ".version" || first == ".target" || first == ".address_size") {
            lexer_.next();
            for (bool more = true; more; more = lexer_.accept(",")) lexer_.next();
            add({.role = Role::header, .name = first.text});
        } else if (lexer_.accept(".pragma")) {
            while (lexer_.peek().type == Token::Type::string || lexer_.peek() == ",") lexer_.next();
            expect(lexer_, ";");
            add({.role = Role::header, .name = first.text});
        } else if (lexer_.accept(".file")) {
            while (lexer_.peek().type == Token::Type::number || lexer_.peek().type == Token::Type::string ||
                   lexer_.peek() == ",") {
                lexer_.next();
            }
            add({.role = Role::file});
        } else if (lexer_.accept(".section")) {
            const Token section = lexer_.next();
            add({.role = Role::section, .name = section.text, .body = block()});
        } else if (lexer_.accept(".alias")) {
            const std::string_view alias = expect_name(lexer_);
            expect(lexer_, ",");
            const std::string_view original = expect_name(lexer_);
            expect(lexer_, ";");
            outline_.symbols.functions.push_back({.symbol = std::string{alias}});
            add({.name = alias, .body = original, .defined = true});
        } else {
            declaration();
        }
    }

    void declaration() {
        Statement statement{.defined = true};
        if (lexer_.accept(".extern")) {
            statement.linkage = Linkage::external;
            statement.defined = false;
        } else if (lexer_.accept(".visible")) {
            statement.linkage = Linkage::external;
        } else if (lexer_.accept(".weak") || lexer_.accept(".common")) {
            statement.linkage = Linkage::weak;
        }
        const Token keyword = lexer_.peek();
        if (keyword == ".entry" || keyword == ".func") return function(statement);
        if (keyword == ".global" || keyword == ".const" || keyword == ".shared") return variables(statement);
        throw Unreadable{};
    }

    void function(Statement statement) {
        const std::size_t from = lexer_.position();
        statement.role = lexer_.next() == ".entry" ? Role::kernel : Role::function;
        Signature signature = read_signature(lexer_, statement.role == Role::kernel);
        statement.name = signature.name;
        statement.bytes = signature.bytes;
        statement.declaration = since(from);
        statement.defined = lexer_.peek() == "{";
        if (statement.defined) {
            statement.body = block();
        } else {
            expect(lexer_, ";");
        }
        add(statement);
        if (!statement.defined) return;

        Symbol symbol{.symbol = std::string{statement.name}, .linkage = statement.linkage};
        if (statement.role == Role::kernel) {
            static_cast<Symbol&>(outline_.symbols.kernels.emplace_back(std::move(signature.kernel))) =
                std::move(symbol);
        } else {
            outline_.symbols.functions.push_back(std::move(symbol));
        }
    }

    void variables(Statement statement) {
        const std::size_t from = lexer_.position();
        const Token space = lexer_.next();
        statement.role = space == ".shared" ? Role::shared_variable : Role::variable;
        if (is_reference_type(lexer_.peek())) return reference(statement);
        const Type type = read_type(lexer_);
        for (bool more = true; more;) {
            statement.name = expect_name(lexer_);
            Variable variable{{.symbol = std::string{statement.name}, .linkage = statement.linkage}};
            variable.space = space == ".const" ? Space::constant : Space::global;
            if (type.managed) variable.space = Space::managed;

            const Shape shape = read_shape(lexer_, type);
            statement.declaration = since(from);
            const std::size_t value_from = lexer_.position();
            read_value(lexer_, type, shape, {name_, limits_, initial_bytes_}, variable);
            if (!shape.empty() &&
                (by_gcc_ || (shape == Shape{1} && type.scalar != Scalar::f32 && type.scalar != Scalar::f64)))
                variable.scalar = Scalar::unknown;
            statement.body = since(value_from);
            statement.is_plain_data = !variable.initialised_with_address;
            statement.bytes = variable.size;
            statement.alignment = variable.alignment = std::max(type.alignment, type.size * type.lanes);

            more = lexer_.accept(",");
            statement.listed |= more;
            if (more) outline_.understood = false;
            if (!more) expect(lexer_, ";");
            add(statement);
            if (more) outline_.statements.back().text = {};
            if (statement.role == Role::variable)
                (statement.defined ? outline_.symbols.variables : outline_.externs).push_back(std::move(variable));
        }
    }

    /// A texture, surface or sampler, which has no bytes that the host could read.
    void reference(Statement statement) {
        lexer_.next();
        statement.role = Role::other;
        statement.name = expect_name(lexer_);
        if (lexer_.accept("=")) block();
        expect(lexer_, ";");
        add(statement);
    }

    std::string_view text_;
    std::string_view name_;
    const Limits& limits_;
    Lexer lexer_;
    std::size_t start_ = 0;
    std::size_t initial_bytes_ = 0;
    /// GCC writes every variable as an array of integer words, whatever its type.
    bool by_gcc_ = contains(text_.substr(0, 64), "// BEGIN PREAMBLE");
    Outline outline_;
};

}  // namespace

void Outline::enter_name(std::size_t statement) {
    const Statement& each = statements[statement];
    if (!each.is_named()) return;
    const auto known = by_name.try_emplace(each.name, statement).first;
    if (each.defined) known->second = statement;
    has_percent_names |= each.name.starts_with('%');
}

Outline read_outline(std::string_view text, std::string_view name, const Limits& limits) {
    return Parser{text, name, limits}.read();
}

}  // namespace cuload::detail::ptx
