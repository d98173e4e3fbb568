#include <filesystem>

#include "harness/harness.hpp"

namespace {

/// Fatbins one after another, each with one kernel and a cubin for each of these GPUs.
std::string library_of(std::initializer_list<std::pair<std::string, std::vector<int>>> images) {
    std::string joined;
    for (const auto& [kernel, gpus] : images) {
        std::vector<Image> cubins;
        for (const int sm : gpus) cubins.push_back(build(image_of(replaced(ptx_module(""), "run", kernel)), Arch{sm}));
        joined += text_of(bundle(cubins));
    }
    return joined;
}

CheckOptions on(const char* arch, Version driver = {13, 0}) { return {.arch = arch, .driver = driver}; }

}  // namespace

TEST_CASE("a library gets one verdict, with the kernels that would be missing") {
    const Folder folder;
    const std::string forgot = folder.write("forgot", library_of({{"general", {80, 90}}, {"old", {80}}}));
    CHECK(check_all(forgot, on("sm_86")).warnings.empty());
    const LibraryReport half = check_all(forgot, on("sm_90"));
    expect_error(half.error, Cause::wrong_architecture, {"1 of its 2 images", "old"});
    CHECK(half.missing_kernels == std::vector<std::string>{"old"});
    expect_error(check_all(forgot, on("sm_75")).error, Cause::wrong_architecture, {"2 of its 2 images"});

    const std::string newer = folder.write("newer", library_of({{"general", {75, 90}}, {"a", {80, 90}}, {"b", {90}}}));
    CHECK(
        any_has(check_all(newer, on("sm_75")).warnings, "only for other GPUs, and with them these kernels:\n  a\n  b"));
    CHECK(check_all(newer, on("sm_75")).ok());

    const std::string tuned =
        folder.write("tuned", library_of({{"general", {80, 90}}, {"a", {75}}, {"b", {80}}, {"c", {90}}}));
    const LibraryReport most = check_all(tuned, on("sm_90"));
    CHECK(most.ok());
    CHECK(most.runnable == 2);
    CHECK(any_has(most.warnings, "2 images only for other GPUs"));
    CheckOptions options = on("sm_90");
    options.require = {"c", "b"};
    expect_error(check_all(tuned, options).error, Cause::wrong_architecture, {"has b, but not for sm_90"});
    expect_error(check_all(tuned, {.arch = "sm_90", .strict = true}).error, Cause::wrong_architecture, {"missing"});
}

TEST_CASE("a sliver of a library that runs on an older GPU does not pass the rest") {
    const Folder folder;
    const std::string most = library_of({{"a", {80, 90}}, {"b", {80, 90}}, {"c", {80, 90}}, {"d", {80, 90}}});
    const std::string probe = library_of({{"probe", {75, 90}}});
    expect_error(check_all(folder.write("few", probe + most), on("sm_75")).error, Cause::wrong_architecture,
                 {"4 of its 5"});
    const Image empty = image_of(".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry probe() { ret; }");
    const Image idle = bundle({empty, build(empty, Arch{90})});
    const std::string file = folder.write("idle", std::string{text_of(idle)} + library_of({{"work", {90}}}));
    expect_error(check_all(file, on("sm_75")).error, Cause::wrong_architecture, {"work"});
}

TEST_CASE("a library's PTX is not repaired, and its linked pieces are not judged alone") {
    const Folder folder;
    const std::string ptx =
        folder.write("ptx", text_of(bundle({image_of(ptx_module("", "", ".version 8.7\n.target sm_75"))})));
    expect_error(check_all(ptx, on("sm_90", {12, 4})).error, Cause::driver_too_old, {"PTX 8.7"});
    CHECK(!check_all(ptx, on("sm_90")).complete);
    const LibraryReport linked = check_all(built("linked.so"), on("sm_90"));
    CHECK(linked.ok());
    CHECK(linked.images == 1);
    CHECK(check_all(built("caller.o"), on("sm_90")).ok());
}

TEST_CASE("a name finds and chooses the image, in a check, a build and an extraction") {
    const Folder folder;
    const std::string file = folder.write(
        "library",
        library_of(
            {{"first", {80, 90}}, {"_Z4fillIfEvPT_", {80}}, {"_Z4fillIfEvPT_", {90}}, {"twin", {90}}, {"twin", {90}}}));
    const std::vector<Image> images = Image::all_from_file(file);
    CHECK(summarise(images).back().entries == 4);
    std::size_t done = 0;
    const std::vector<Sighting> found = find_in(images, "first", [&](std::size_t now, std::size_t) { done = now; });
    REQUIRE(found.size() == 1);
    CHECK(found[0].entries == std::vector<std::size_t>{0, 1});
    CHECK(done == images.size());

    expect_error(check(file, on("sm_90")).error, Cause::ambiguous, {"--all", "--require"});
    CHECK(check(file, {.arch = "sm_90", .require = {"fill<float>"}}).ok());
    CHECK(build(file, "sm_90", {.kernels = {"first"}, .strict = true}).kernels().front().name == "first");
    CHECK_REFUSED(build(file, "sm_90", {.kernels = {"twin"}}), ambiguous, "image 3", "image 4");
    CHECK_REFUSED(build(file, "sm_90", {.kernels = {"frist"}}), not_found, "did you mean 'first'");
    CHECK_REFUSED(build(file, "sm_90", {.kernels = {"first", "fill"}}), not_found, "no one image");

    CHECK(extract(file, {.find = "first", .arch = "sm_86"}).entries().front().arch == Arch{80});
    CHECK(extract(file, {.image = 0, .kind = Format::fatbin}).entries().size() == 2);
    CHECK_REFUSED(extract(file, {.find = "first"}), ambiguous, "cubin sm_80, cubin sm_90");
    CHECK_REFUSED(extract(file, {.image = 1, .arch = "sm_90"}), wrong_architecture, "cubin sm_80");
}

TEST_CASE("a large host file gives the same images when its other sections are passed over") {
    const std::string path = built("padded.so");
    REQUIRE(std::filesystem::file_size(path) > std::size_t{4} << 20);
    CHECK(text_of(Image::from_file(path)) == text_of(image_of(contents(path))));
}

TEST_CASE("a driver that is too old for an image of a library matters only if that loses a kernel") {
    const Folder folder;
    const std::string native = library_of({{"a", {80, 90}}, {"b", {80, 90}}});
    const auto with_ptx_of = [&](const std::string& kernel) {
        const std::string ptx = replaced(ptx_module("", "", ".version 9.5\n.target sm_75"), "run", kernel);
        return check_all(folder.write(kernel, native + std::string{text_of(bundle({image_of(ptx)}))}), on("sm_90"));
    };
    const LibraryReport fallback = with_ptx_of("a");
    CHECK(fallback.ok());
    CHECK(any_has(fallback.warnings, "loses no kernel"));
    const std::string spare =
        folder.write("spare", native + std::string{text_of(bundle({image_of(replaced(ptx_module(""), "run", "a"))}))});
    CHECK(check_all(spare, on("sm_90")).ptx_bytes == 0);
    expect_error(with_ptx_of("c").error, Cause::driver_too_old, {"PTX 9.5", "upgrade to driver 620"});
}

TEST_CASE("a library needs no newer driver than its own code does") {
    const Folder folder;
    const std::string file =
        folder.write("old", text_of(bundle({image_of(ptx_module("", "", ".version 7.0\n.target sm_75"))})));
    CHECK(check_all(file, on("sm_80", {11, 4})).ok());
    expect_error(check_all(file, on("sm_90", {11, 4})).error, Cause::driver_too_old, {"sm_90", "520"});
}
