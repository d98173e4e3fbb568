#include "live/assembly.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Names = std::set<std::string_view>;

bool is_local(std::string_view label) { return label.starts_with(".L"); }

/// The names and numbers of a line, and each other mark by itself.
std::vector<std::string_view> words_of(std::string_view line) {
    if (starts_with_any(line, {".string", ".ascii", ".asciz"})) return {line};
    const auto is_in_word = [](char c) { return c == '.' || (is_word_char(c) && c != '$'); };
    std::vector<std::string_view> words;
    for (line = line.substr(0, line.find("# ")); !(line = trim(line)).empty();
         line.remove_prefix(words.back().size())) {
        const auto length = static_cast<std::size_t>(std::ranges::find_if_not(line, is_in_word) - line.begin());
        words.push_back(line.substr(0, std::max<std::size_t>(length, 1)));
    }
    return words;
}

/// The words that follow each label, but for the labels within a function.
class Listing {
public:
    explicit Listing(std::string_view text) {
        for (const std::string_view line : split(text, '\n')) {
            if (const std::vector<std::string_view> words = words_of(trim(line)); !words.empty()) read(words);
        }
    }

    /// Local labels are numbered through the whole file, so a literal's counts as its contents, and any other by its
    /// order here.
    void add_up(std::string_view name, Hasher& hasher, Names& used) const {
        std::map<std::string_view, std::int64_t> labels;
        for (const std::string_view word : bodies.at(name)) {
            if (!is_local(word)) {
                hasher.add(word);
                if (word != name && bodies.contains(word)) used.insert(word);
                continue;
            }
            const auto [label, is_new] = labels.emplace(word, std::ssize(labels));
            hasher.add(label->second);
            if (is_new && !is_local(name) && bodies.contains(word)) add_up(word, hasher, used);
        }
    }

    std::map<std::string_view, std::vector<std::string_view>> bodies;
    Names global;
    Names weak;

private:
    void read(std::span<const std::string_view> words) {
        const std::string_view first = words.front();
        const std::string_view operand = words.size() > 1 ? words[1] : "";
        const auto is_any = [&](std::initializer_list<std::string_view> all) {
            return std::ranges::count(all, first) != 0;
        };
        const auto add_to = [&](std::string_view name) {
            bodies[name].insert(bodies[name].end(), words.begin(), words.end());
        };
        if (operand == ":" && !(is_in_function_ && is_local(first))) {
            bodies[current_.emplace(first)];
            is_in_function_ = functions_.contains(first);
        } else if (is_any({".globl", ".global", ".weak"})) {
            (first == ".weak" ? weak : global).insert(operand);
        } else if (first == ".type") {
            if (words.back() == "function") functions_.insert(operand);
        } else if (is_any({".comm", ".set"})) {
            add_to(operand);
        } else if (first == ".size") {
            is_in_function_ = false;
            current_.reset();
        } else if (is_any({".section", ".text", ".data", ".bss"})) {
            if (!is_in_function_) current_ = operand.starts_with(".init_array") ? std::optional{""} : std::nullopt;
        } else if (current_ && !is_any({".align", ".p2align", ".local", ".hidden", ".file", ".ident"})) {
            add_to(*current_);
        }
    }

    Names functions_;
    std::optional<std::string_view> current_;
    bool is_in_function_ = false;
};

}  // namespace

Assembly::Assembly(std::string_view text, const std::set<std::string, std::less<>>& wanted) {
    Listing listing{text};
    // What registers the kernels and the variables has run, and names every one of them.
    const auto registers = [](std::string_view word) { return contains(word, "__sti____cudaRegisterAll"); };
    std::erase_if(listing.bodies[""], registers);

    std::map<std::string_view, Names> uses;
    Names used;
    for (const auto& [name, body] : listing.bodies) {
        if (is_local(name)) continue;
        Hasher hasher;
        listing.add_up(name, hasher, uses[name]);
        // A kernel's stub only passes its parameters on, though in another way if one is `__restrict__`.
        definitions_[std::string{name}].digest = contains(name, "__device_stub_") ? Digest{} : hasher.digest();
        used.insert(uses[name].begin(), uses[name].end());
    }
    for (auto& [name, names] : uses) {
        // A weak symbol that nothing here uses is an explicit instance of a template, and so is there for other files.
        definitions_.find(name)->second.is_way_in =
            name.empty() || listing.global.contains(name) ||
            (listing.weak.contains(name) && (!used.contains(name) || wanted.contains(name)));

        // nvcc wraps a __host__ __device__ lambda, and the wrapper's constructor stores the lambda's body in a pointer.
        // Only code that reads that pointer can call it.
        const auto find = [&](std::string_view part) {
            return std::ranges::find_if(
                names, [&](std::string_view each) { return contains(each, "__nv_hdl_") && contains(each, part); });
        };
        if (const auto body = find("7do_call"), pointer = find("9fp_caller");
            body != names.end() && pointer != names.end()) {
            definitions_.find(*body)->second.users.emplace(*pointer);
            names.erase(body);
            names.erase(pointer);
        }
        for (const std::string_view each : names) definitions_.find(each)->second.users.emplace(name);
    }
}

std::map<std::string, std::set<std::string>> Assembly::changes_in(const Assembly& later) const {
    std::map<std::string, std::set<std::string>> changes;
    for (const auto& [changed, definition] : definitions_) {
        const auto now = later.definitions_.find(changed);
        if (now != later.definitions_.end() && now->second.digest == definition.digest) continue;
        Names seen{changed};
        for (std::vector<std::string_view> open{changed}; !open.empty();) {
            const auto& [name, each] = *definitions_.find(open.back());
            open.pop_back();
            if (each.is_way_in) changes[name].insert(changed);
            std::ranges::copy_if(each.users, std::back_inserter(open),
                                 [&](const std::string& user) { return seen.insert(user).second; });
        }
    }
    return changes;
}

}  // namespace cuload::detail
