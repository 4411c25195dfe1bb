"""Time each feature through the API, the commands and the browser: `python benchmarks/speed`.

Prints a Markdown table. It needs the `dev` extra, Chromium and Linux, whose /proc gives peak memory.
"""

import argparse
import tempfile
from pathlib import Path

from measuring import HEADER, hardware, in_own_process

# A processor with bfloat16 can be made to do without it, and without AVX-512.
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
PARTS = {
    "geometry": ("geometry", "rows", {}),
    "api": ("library", "rows", {}),
    "cached": ("library", "rows_of_cached_rooms", {}),
    "avx2": ("library", "rows_without_bfloat16", AVX2),
    "paper": ("library", "rows_beside_the_paper", {}),
    "commands": ("commands", "rows", {}),
    "browser": ("browser", "rows", {}),
    "large": ("commands", "rows_of_buildings", {}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="by default every part")
    parser.add_argument("--inputs", type=Path, help="keep the generated scenes here, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.inputs or Path(scratch)).resolve()
        in_own_process("inputs", "make", {}, folder)
        print(hardware(), HEADER, sep="\n\n", flush=True)
        for part in options.only:
            in_own_process(*PARTS[part], folder)


if __name__ == "__main__":
    main()
