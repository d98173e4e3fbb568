"""The manual's programs and the example, as they are written."""
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from harness import SOURCE, ptx_module

import cuload


def blocks(language, page="docs/python.md"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (SOURCE / page).read_text())


def test_the_first_program_prints_what_the_manual_says():
    assert subprocess.check_output([sys.executable, "-c", blocks("python")[0]], text=True) == blocks("text")[0]


def test_the_other_programs_run(torch, capsys):
    Path("ops.cu").write_text("struct Params { float gain; int taps[3]; }; __constant__ Params params;\n"
                              "__global__ void scale(const float* x, float* y, float a, int n) { if (threadIdx.x < n) y[threadIdx.x] = a * x[threadIdx.x]; }")
    with zipfile.ZipFile("some.whl", "w") as wheel:
        wheel.writestr("k.ptx", ptx_module().replace("sm_75", "sm_90a"))
    x, y = torch.ones(4, device="cuda"), torch.zeros(4, device="cuda")
    names = {"cuload": cuload, "torch": torch, "ops": cuload.load("ops.cu"), "batches": [1], "train": lambda ops, batch: None, "x": x, "y": y}
    for block in blocks("python")[1:] + blocks("python", "README.md"):
        exec(block, names)
    assert names["doubled"](x).tolist() == [3] * 4 and y.tolist() == [2] * 4
    assert re.match(r"(?s)\{'gain': 0.5, 'taps': \[4, 5, 6\]\}\n\[4 5 6\]\n.*scale\(const.*wrong_architecture", capsys.readouterr().out)


def test_the_example_learns_once_its_kernel_is_edited():
    source = Path(shutil.copy(SOURCE / "kernels/examples/fused.cu", "."))
    with subprocess.Popen([sys.executable, SOURCE / "tools/examples/train.py", source, "--steps=4000"], stdout=subprocess.PIPE, text=True) as training:
        said = ""
        for line in training.stdout:
            said += line
            if line.startswith("step 1000:"):
                source.write_text(source.read_text().replace("{ return x; }", "{ return sine(Dual{frequency} * x); }"))
    print(said)
    losses = [float(each) for each in re.findall(r"loss ([\d.]+)", said)]
    assert training.returncode == 0 and losses[1] > 0.1 > 0.01 > min(losses[2:])
    assert "carried: frequency, passes" in said and said.endswith("after 4000 passes at frequency 4.0\n")
