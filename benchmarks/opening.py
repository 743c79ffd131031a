"""The CPU time that GAP-Folder-v0 takes to open many files, with an empty cache and again with a full one.

python benchmarks/opening.py SCRATCH_FOLDER COUNT...

Every file is read beforehand, so that the disk does not enter. The files stay in the folder,
so that another version can be timed on them.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

CLASSES = 10
TIMED = """
import sys, time
import gap_env.datasets.folder
started = time.process_time()
gap_env.datasets.load_dataset("GAP-Folder-v0", data=sys.argv[1])
print(f"{time.process_time() - started:.1f} s")
"""


def write(root: Path, count: int) -> None:
    """Different images of one length, which is the slowest case: each is read in search of copies."""
    random = np.random.default_rng(0)
    for label in range(CLASSES):
        (root / str(label)).mkdir(parents=True)
    for number in range(count):
        image = random.integers(256, size=(16, 16, 3), dtype=np.uint8)
        cv2.imwrite(str(root / str(number % CLASSES) / f"{number}.bmp"), image)


def opening_times(data: Path) -> str:
    """Each in a process of its own."""
    with tempfile.TemporaryDirectory() as cache:
        command, variables = [sys.executable, "-c", TIMED, str(data)], os.environ | {"GAP_ENV_CACHE": cache}
        return ", then ".join(
            subprocess.check_output(command, env=variables, text=True).strip() for _ in range(2)
        )


if __name__ == "__main__":
    for count in map(int, sys.argv[2:]):
        if not (data := Path(sys.argv[1], str(count))).exists():
            write(data, count)
        for file in data.glob("*/*"):
            file.read_bytes()
        rows = "".join(f"{k % CLASSES}/{k}.bmp,{k % CLASSES}\n" for k in range(count))
        (table := data / "labels.csv").write_text(f"file,label\n{rows}", encoding="utf-8")
        print(f"{count:,} files in a table: {opening_times(data)}", flush=True)
        table.unlink()
        print(f"{count:,} files in class folders: {opening_times(data)}", flush=True)
