"""`cuload run` and the examples, on a GPU."""
import json
import signal

from harness import BUILD, KERNELS, SOURCE, TOOL, Case, Report, needs_gpu

EXAMPLES = BUILD / "tools/examples"


@needs_gpu
class Run(Case):
    def test_it_sets_launches_and_prints(self) -> None:
        for file in ("basic.ptx", "basic.fatbin", "basic.cu"):
            with self.subTest(file):
                report = self.report("run", KERNELS / file, "run", "--block", "4", "--arg", "f32[4]", "--set",
                                     "gain=1.0,2.0,3.0,4.0", "--set", "bias=10", "--get", "launches")
                self.assertEqual((report["arguments"], report["variables"]),
                                 ({"arg1": [11, 12, 13, 14]}, {"launches": [1]}))

    def test_members_are_set_and_printed_by_name(self) -> None:
        self.write("k.cu", """struct Lamp { float power; int3 at; }; struct Scene { char tag; Lamp lamps[2]; int mode; };
__constant__ Scene scene; __device__ Scene out;
__global__ void copy() { out = scene; out.lamps[1].power *= scene.mode; }""")
        run = ["run", "k.cu", "copy", "--set", "scene.mode=-2", "--set", "scene.lamps[1].power=1.5", "--set", "scene.lamps[0].at=1,2,3"]
        report = self.report(*run, "--get", "out", "--get", "out.mode")
        self.assertEqual(report["variables"]["out.mode"], [-2])
        self.assertEqual([report["members"][f"out.lamps{name}"] for name in ("[1].power", "[0].at.z", "[0].power")], [[-3], [3], [0]])
        self.assertIn("out.lamps[1].power = -3\n", self.call(TOOL, *run, "--get", "out"))
        self.assert_refused([*run, "--set", "scene.mode=1.5"], "invalid_argument", "s32")
        self.assert_refused([*run, "--set", "scene.lamps[0]=1.0,2.0,3.0,4.0"], "invalid_argument", "one type")
        self.assert_refused([*run, "--get", "scene.mod"], "not_found", "mode")

    def test_mistakes_are_named(self) -> None:
        run = ["run", KERNELS / "basic.ptx", "run"]
        self.assert_refused([*run, "--get", "lunches"], "not_found", "launches")
        self.assert_refused([*run, "--set", "gain:f32=1,2,3,4,5"], "out_of_range", "16", "20")
        self.assert_refused([*run, "--block", "2048"], "invalid_launch", "1024")

    def test_watch_keeps_state_through_edits_and_errors(self) -> None:
        source = '__device__ int total; extern "C" __global__ void add() { total += %s; }'
        self.write("k.cu", source % 1)
        watch = self.start(TOOL, "run", "k.cu", "add", "--get", "total", "--watch", "--json")

        def after_saving(step: object) -> Report:
            self.write("k.cu", source % step)
            return json.loads(watch.stdout.readline())

        self.assertEqual(json.loads(watch.stdout.readline())["variables"], {"total": [1]})
        self.assertEqual(after_saving("oops")["cause"], "compile_failed")
        self.assertEqual(after_saving(10)["variables"], {"total": [11]})
        watch.send_signal(signal.SIGINT)
        self.finish(watch)


@needs_gpu
class Examples(Case):
    def test_the_video_filter_matches_the_cpu_from_every_format(self) -> None:
        for ending in ("ptx", "cubin", "fatbin"):
            with self.subTest(ending):
                self.assertIn("match", self.call(EXAMPLES / "video_filter", KERNELS / f"video_filter.{ending}"))

    def test_the_fft_callback_gives_the_right_transform(self) -> None:
        if not (EXAMPLES / "fft_callback").exists():
            self.skipTest("needs cuFFT")
        self.assertIn("match", self.call(EXAMPLES / "fft_callback"))

    def test_coral_saves_frames_that_change(self) -> None:
        self.assertIn("48 steps", self.call(EXAMPLES / "coral", "--frames", "3", "--save", "frames"))
        self.assertEqual(len({path.read_bytes() for path in self.folder.glob("frames/*.ppm")}), 3)

    def test_a_program_sets_its_own_constants_and_reloads_a_file_with_host_code(self) -> None:
        said = self.call(EXAMPLES / "heat")
        self.assertRegex(said, r"<<<>>>: +2 0 0 1")
        self.assertRegex(said, r"after the edit: +1.5 -0.5 -0.5 0.5")
        self.assertIn("steps: 1 in the program, 2 in the plugin", said)

    def test_a_folder_of_effects_loses_no_count(self) -> None:
        said = self.call(EXAMPLES / "effects")
        for phrase in ("slider look.tint.x: 1 x float", "slider taps.weights: 5 x float", "detached: blur()",
                       "migrated: history", "reset: look.tint.x, as its type changed", "look.strength = 0.25", "strenght",
                       "deleted blur.cu", "no count was lost"):
            self.assertIn(phrase, said)

    def test_c(self) -> None:
        self.assertEqual(self.call(EXAMPLES / "scale", SOURCE / "kernels/examples/scale.cu"), "3 6 9 12\n")
