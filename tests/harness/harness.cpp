#include "harness/harness.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/files.hpp"
#include "support/text.hpp"

namespace harness {

namespace fs = std::filesystem;

Version toolkit_release() { return system_info().toolkit.value_or(Version{}); }

std::string built(const std::string& name) {
    if (const char* const elsewhere = std::getenv("CULOAD_TEST_KERNELS")) return fs::path{elsewhere} / name;
    return fs::canonical("/proc/self/exe").parent_path().parent_path() / "kernels" / name;
}

Image built_image(const std::string& name) { return Image::from_file(built(name)); }

std::string contents(const std::string& path) {
    return std::string{detail::read_file(path, Limits{}.file_bytes).text()};
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    if (!detail::contains(text, from)) throw std::logic_error{"nothing to replace: " + std::string{from}};
    return detail::replace_all(text, from, to);
}

Image image_of(std::string_view bytes, std::string_view name) {
    return Image::from_bytes(detail::to_bytes(bytes), name);
}

std::string_view text_of(const Image& image) { return detail::as_text(image.bytes()); }

std::string ptx_module(std::string_view declarations, std::string_view statements, std::string_view header) {
    return std::string{header} + "\n.address_size 64\n" + std::string{declarations} +
           "\n.visible .entry run(.param .u64 out)\n{\n  .reg .b64 %p; .reg .b32 %v;\n  ld.param.u64 %p, [out]; "
           "mov.b32 %v, 0x3f800000;\n  " +
           std::string{statements} + "\n  st.u32 [%p], %v;\n  ret;\n}\n";
}

std::string utf16(std::string_view ascii, bool big_endian) {
    std::string text = big_endian ? "\xfe\xff" : "\xff\xfe";
    for (const char c : ascii) text += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
    return text;
}

Folder::Folder() : path_{fs::temp_directory_path() / "cuload-test-XXXXXX"} {
    if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"cannot make " + path_};
}

Folder::~Folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, std::string_view text) const {
    const fs::path file = *this / name;
    fs::create_directories(file.parent_path());
    std::ofstream{file, std::ios::binary} << text;
    return file;
}

void Folder::replace(const std::string& name, std::string_view text) const {
    fs::rename(write(name + ".new", text), *this / name);
}

Setting::Setting(const char* name, const std::string& value) : name_{name} {
    if (const char* const previous = std::getenv(name)) previous_ = previous;
    ::setenv(name, value.c_str(), 1);
}

Setting::~Setting() {
    if (previous_) {
        ::setenv(name_, previous_->c_str(), 1);
    } else {
        ::unsetenv(name_);
    }
}

void expect_error(const std::optional<Error>& error, Cause cause, Phrases phrases) {
    if (!error) {
        FAIL_CHECK("nothing was refused; expected ", to_string(cause));
        return;
    }
    const std::string said = error->message() + '\n' + error->hint();
    INFO(said);
    CHECK(error->cause() == cause);
    CHECK(!error->hint().empty());
    for (const std::string_view phrase : phrases) CHECK_MESSAGE(detail::contains(said, phrase), phrase);
}

std::optional<Error> thrown_by(const std::function<void()>& job) {
    try {
        job();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    }
}

std::string output_of_child(const std::string& test, const std::string& environment) {
    const Folder folder;
    // In a cross build, meson names the emulator there.
    const std::string self = detail::environment("MESON_EXE_WRAPPER") + ' ' + fs::canonical("/proc/self/exe").string();
    const std::string command = environment + " CULOAD_TEST_CHILD=1 timeout 120 " + self + " --no-skip -tc='" + test +
                                "' >" + folder / "out" + " 2>" + folder / "err";
    const int status = std::system(command.c_str());  // NOLINT(cert-env33-c)
    INFO(contents(folder / "out"));
    CHECK(status == 0);
    CHECK(contents(folder / "err") == "");  // NOLINT(readability-container-size-empty): so that a failure shows it
    return contents(folder / "out");
}

void expect_quiet_success(const std::string& test, const std::string& environment) {
    const std::string output = output_of_child(test, environment);
    CHECK_MESSAGE(has(output, "\n1 passed, 0 failed"), output);
}

bool has(std::string_view text, std::string_view phrase) { return detail::contains(text, phrase); }

bool any_has(const std::vector<std::string>& texts, std::string_view phrase) {
    return std::ranges::any_of(texts, [&](const std::string& text) { return has(text, phrase); });
}

ReloadEvent next_event(Plugin& plugin) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
    while (std::chrono::steady_clock::now() < deadline) {
        if (std::optional<ReloadEvent> event = plugin.poll()) return *std::move(event);
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    throw std::runtime_error{"no reload came"};
}

}  // namespace harness
