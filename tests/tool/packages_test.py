"""One verdict for whoever holds a download: folders, zips, Windows files and libraries that were built with -rdc."""
import os
import pty
import signal
import struct
import subprocess
import zipfile
import zlib

import windows_files
from harness import KERNELS, NVCC, TARGET, TOOL, Case, needs_gpu, ptx_module

TURING = ["--arch", "sm_75", "--driver", "13.0"]


def built(name):
    return (KERNELS / name).read_bytes()


def zstd(data):
    """One frame of raw blocks that does not tell its size, as a compressor that reads a pipe writes it."""
    blocks = [data[at:at + 1000] for at in range(0, len(data), 1000)]
    return b"\x28\xb5\x2f\xfd\0\x50" + b"".join(
        (len(block) << 3 | (number == len(blocks))).to_bytes(3, "little") + block for number, block in enumerate(blocks, 1))


class Files(Case):
    def test_each_kind_of_windows_file_gives_its_kernels_and_a_cut_one_is_damaged(self):
        for name, contents in windows_files.every_kind(built("basic.fatbin")).items():
            with self.subTest(name):
                (image,) = self.report("inspect", self.write(name, contents))["images"]
                self.assertEqual([kernel["name"] for kernel in image["kernels"]], ["run"])
                self.report("check", name, "--all", *TARGET)
                self.assert_refused(["check", name, "--all", "--arch", "sm_70", "--driver", "12.9"], "wrong_architecture")
                self.assert_refused(["inspect", self.write("cut", contents[:len(contents) // 2])], "damaged")
        self.assertEqual(self.report("inspect", "k.lib")["images"][0]["name"], "k.lib(a_member_with_a_long_name.obj)")
        self.assert_refused(["inspect", self.write("cpu.dll", windows_files.dll({".rdata": bytes(64)}))], "not_an_image", "no CUDA device code")

    def test_an_image_that_is_compressed_with_zstd_is_the_same_image(self):
        for name in ("basic.cubin", "basic.ptx"):
            packed = zstd(built(name))
            self.report("extract", self.write("k.zst", packed), "-o", "plain")
            self.assertEqual((self.folder / "plain").read_bytes().rstrip(b"\0"), built(name).rstrip(b"\0"))
            self.assert_refused(["inspect", "k.zst", "--limit", "entry_bytes=500"], "too_large", "decompressed size")
            self.assert_refused(["inspect", self.write("cut.zst", packed[:-5])], "damaged", "cut short")


class Relinked(Case):
    def link(self, name, *codes):
        self.write("apply.cu", """__device__ int twice(int); __constant__ int bias = 1;
            extern "C" __global__ void apply(int* p) { *p = twice(*p) + bias; }""")
        self.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }")
        for file, code in zip(("apply.cu", "twice.cu"), codes):
            self.call(NVCC, "-gencode", f"arch=compute_75,code={code}", "-dc", "-Xcompiler", "-fPIC", file)
        self.call(NVCC, "-arch=sm_75", "-shared", "-L", NVCC.parents[1] / "lib", "apply.o", "twice.o", *codes[2:], "-o", name)

    def test_a_newer_gpu_runs_it_only_if_every_object_kept_ptx(self):
        both = "[sm_75,compute_75]"
        self.link("half.so", both, "sm_75")
        report = self.assert_refused(["check", "half.so", "--all", *TARGET], "wrong_architecture", "it runs on sm_75, with")
        self.assertEqual(report["missing_kernels"], ["apply"])
        self.assert_refused(["check", "half.so", *TARGET], "wrong_architecture")

        self.assertIn("not every -rdc object has PTX", report["message"])
        self.call("ar", "rcs", "half.a", "apply.o", "twice.o", KERNELS / "basic.o")
        self.assert_refused(["check", "half.a", "--all", *TARGET], "wrong_architecture", "half.a(twice.o)")

        self.link("all.so", both, both)
        self.assertGreater(self.report("check", "all.so", "--all", "--require", "apply", *TARGET)["ptx_bytes"], 500)
        self.assertEqual(self.report("check", "all.so", "--all", *TURING)["ptx_bytes"], 0)
        self.assert_refused(["check", "all.so", "--all", "--arch", "sm_90", "--driver", "12.0"], "driver_too_old", "from PTX on sm_80 and later")
        self.report("build", "all.so", "--arch", "sm_90", "-o", "again.cubin")
        (image,) = self.report("inspect", "again.cubin")["images"]
        self.assertEqual(([each["name"] for each in image["kernels"]], image["undefined"]), (["apply"], []))

        # The same code in a DLL, and beside a whole program that has no PTX.
        parts = {}
        for section in ("__nv_relfatbin", ".nv_fatbin"):
            self.call("objcopy", "-O", "binary", f"--only-section={section}", "all.so", "part")
            parts[section] = (self.folder / "part").read_bytes()
        self.write("whole.cu", "__global__ void whole() {}")
        self.call(NVCC, "-gencode", "arch=compute_75,code=sm_75", "-c", "-Xcompiler", "-fPIC", "whole.cu")
        self.call(NVCC, "-gencode", "arch=compute_75,code=sm_75", "-fatbin", "whole.cu")
        whole = (self.folder / "whole.fatbin").read_bytes()
        self.write("mixed.dll", windows_files.dll(
            {**parts, ".nv_fatbin": whole + parts[".nv_fatbin"], ".nvFatBinSegment": windows_files.link_wrapper(1, len(whole))}))
        self.link("mixed.so", both, both, "whole.o")
        for name in ("mixed.so", "mixed.dll"):
            self.assertEqual(self.assert_refused(["check", name, "--all", *TARGET], "wrong_architecture")["missing_kernels"], ["whole()"])

    @needs_gpu
    def test_a_load_links_it_again(self):
        self.link("all.so", "[sm_75,compute_75]", "[sm_75,compute_75]")
        self.assertEqual(self.report("run", "all.so", "apply", "--arg", "s32[]=20")["arguments"], {"arg1": [41]})


class Packages(Case):
    def setUp(self):
        super().setUp()
        self.files = {"pkg/lib/good.so": built("basic.so"), "pkg/lib/hopper.dll": windows_files.dll({".nv_fatbin": self.hopper()}),
                      "pkg/cpu.o": built("padding.o"), "pkg/notes.txt": b"MZ is only text here", "pkg/empty.py": b""}
        self.environment["TMPDIR"] = str(self.write("tmp/keep", "").parent)

    def hopper(self):
        self.report("build", KERNELS / "names.cubin", "--arch", "sm_90", "-o", "hopper.fatbin")
        return (self.folder / "hopper.fatbin").read_bytes()

    def pack(self, files, name="a.whl"):
        with zipfile.ZipFile(self.folder / name, "w", zipfile.ZIP_DEFLATED) as wheel:
            for member, contents in files.items():
                wheel.writestr(member, contents)
        return name

    def unpack(self, files):
        for name, contents in files.items():
            self.write(f"top/{name}", contents)
        return "top"

    def assert_nothing_is_left(self):
        self.assertEqual(os.listdir(self.folder / "tmp"), ["keep"])

    def test_a_folder_and_a_wheel_get_one_verdict_with_the_files_at_fault(self):
        self.unpack(self.files)
        (self.folder / "top/pkg/lib/alias.so").symlink_to("good.so")
        (self.folder / "top/pkg/up").symlink_to("../..")
        for package in ("top", self.pack(self.files)):
            with self.subTest(package):
                report = self.report("check", package, "--all", "--require", "run", *TARGET)
                self.assertEqual((report["files"], report["runnable"], report["files_at_fault"], report["complete"]), (2, 2, [], True))
                report = self.assert_refused(["check", package, *TURING], "wrong_architecture", f"{package}: 1 of its 2 files", "it runs on sm_90, with")
                self.assertEqual(report["files_at_fault"], ["pkg/lib/hopper.dll"])
                self.assertRegex(report["hint"], "^look for a build of it for sm_75; or ask its maker for one$")
                self.assert_refused(["check", package, "--require", "absent", *TARGET], "not_found", "absent")
                summary = self.report("inspect", package, "--summary")
                self.assertEqual([file["name"] for file in summary["files"]], ["pkg/lib/good.so", "pkg/lib/hopper.dll"])
                self.assertEqual([(each["kind"], each["entries"]) for each in summary["architectures"]][-1], ("cubin", summary["images"]))
        self.assert_nothing_is_left()

    def test_what_cannot_be_read_is_never_passed_in_silence(self):
        for name, contents, cause in (("cut.so", built("basic.so")[:5000], "damaged"), ("k.ptx", b"", "not_an_image"),
                                      ("lfs.so.1", b"version https://git-lfs.github.com/spec/v1\n", "not_an_image")):
            report = self.assert_refused(["check", self.pack({**self.files, name: contents}), *TARGET], cause, name)
            self.assertEqual(report["files_at_fault"], [name])
            self.assertIn(name, self.report("inspect", "a.whl")["warnings"][0])
        for name, contents in (("MORE.TAR.GZ", b"\x1f\x8b"), ("model.pt2", b"PK\3\4"), ("p.deb", b"!<arch>\n"), ("thin.a", b"!<thin>\n")):
            report = self.report("check", self.pack({**self.files, name: contents}), *TARGET)
            self.assertEqual((report["complete"], name in report["warnings"][0]), (False, True))
        (self.folder / self.unpack(self.files) / "gone.so").symlink_to("nowhere")
        self.assertIn("gone.so", self.report("check", "top", *TARGET)["warnings"][0])
        self.assert_refused(["check", self.pack({"a.py": b"pass"}), *TARGET], "not_an_image", "no file in a.whl")

    def test_zips_as_they_are_really_made(self):
        link = zipfile.ZipInfo("link.cubin")
        link.external_attr = 0o120777 << 16
        name = self.pack({**self.files, "__MACOSX/._k.cubin": b"\0\5\x16\7", "skin.ptx": b"Ptex\1", link: "pkg/lib/good.so",
                          "k.zst": b"P*M\x18\0\0\0\0" + zstd(built("basic.cubin"))})
        self.assertEqual(self.report("check", name, *TARGET)["files"], 3)
        twice = self.pack({"pkg/k.so": built("basic.so"), "pkg//k.so": built("basic_sm80.cubin")})
        self.assert_refused(["check", twice, *TARGET], "wrong_architecture", "1 of its 2 files", "duplicate 1/pkg/k.so")
        self.call("sh", "-c", f"{TOOL} check {twice} --arch 80,90 --driver 580 2>&1 | true")
        self.assert_nothing_is_left()

    def test_a_file_for_each_gpu_is_judged_by_the_one_that_fits(self):
        self.unpack({"sm_80.cubin.zst": zstd(built("basic_sm80.cubin")), "sm_90.cubin.zst": zstd(built("basic.cubin"))})
        for arch in ("sm_80", "sm_90"):
            self.assertIn(f"{arch}.cubin.zst is taken", self.report("check", "top", "--arch", arch, "--driver", "13.0")["warnings"][0])
        self.assert_refused(["check", "top", *TURING], "wrong_architecture", "2 of its 2 files", "it runs on sm_80, sm_86, sm_89, sm_90, with")
        self.assert_refused(["check", "top", "--strict", *TARGET], "wrong_architecture", "sm_80.cubin.zst")
        for arch, parameters in (("sm_80", ""), ("sm_90", ".param .u32 n")):
            self.report("build", self.write("k.ptx", ptx_module().replace("()", f"({parameters})")), "--arch", arch, "-o", self.write(f"two/{arch}.cubin", ""))
        self.assert_refused(["check", "two", *TARGET], "wrong_architecture", "sm_80.cubin")
        self.unpack({"other.cubin": built("names.cubin")})
        self.assert_refused(["check", "top", "--arch", "sm_80", "--driver", "13.0"], "wrong_architecture", "other.cubin")

    def test_a_bad_zip_is_refused_and_writes_nothing_outside(self):
        for name in ("../../escaped", str(self.folder / "tmp/escaped"), "..\\..\\escaped"):
            self.assert_refused(["check", self.pack({**self.files, name: b"x"}), *TARGET], "damaged", "outside")
        for limit in ("entries=2", "file_bytes=1000", "expanded_bytes=1000"):
            self.assert_refused(["check", self.pack(self.files), "--limit", limit, *TARGET], "too_large", limit.split("=")[0])
        whole = (self.folder / self.pack({"k.ptx": ptx_module()})).read_bytes()
        self.assert_refused(["check", self.write("cut.whl", whole[:-30]), *TARGET], "damaged", "cut short")
        checksum = struct.pack("<I", zlib.crc32(ptx_module().encode()))
        self.assert_refused(["check", self.write("bad.whl", whole.replace(checksum, bytes(4))), *TARGET], "damaged", "k.ptx")
        self.assert_nothing_is_left()

    def test_progress_shows_and_an_interrupt_leaves_nothing(self):
        with zipfile.ZipFile(self.folder / "many.zip", "w") as wheel:
            for number in range(60_000):
                wheel.writestr(f"{number % 100}/{number}", "text")
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        tool = subprocess.Popen([TOOL, "check", "many.zip", *TARGET], cwd=self.folder, env=self.environment, stderr=other_end)
        os.close(other_end)
        self.assertRegex(os.read(terminal, 1000).decode(), r"\runpacked .* of ")
        tool.send_signal(signal.SIGTERM)
        self.assertEqual(tool.wait(), -signal.SIGTERM)
        self.assert_nothing_is_left()
