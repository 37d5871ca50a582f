"""The work that every engine is given, and how `col` is timed on it."""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

Row = dict[str, Any]


@dataclass
class Timing:
    engine: str
    settings: str
    calls: int
    seconds: float
    peak_mb: int = 0

    @property
    def rate(self) -> float:
        return self.calls / self.seconds


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def write_rows(path: Path, rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def requests_from(journal: Path, rounds: range, new_tokens: int) -> list[Row]:
    """The first questions of some rounds in the order they were stored, each round as a wave."""
    calls = [call for call in read_rows(journal) if call["attempt"] == 0 and call["round"] in rounds]
    return [
        {
            "wave": call["round"],
            "messages": call["messages"],
            "call_seed": call["call_seed"],
            "sampler": {**call["sampler"], "max_new_tokens": new_tokens},
        }
        for call in sorted(calls, key=lambda call: call["round"])
    ]


def real_requests(options: argparse.Namespace) -> list[Row]:
    """Has the model play mid-game rounds, once. The first is left out, as its chains are a scripted agent's."""
    suite = options.cache / f"probe-{options.seeds}-{options.rounds}-{options.new_tokens}"
    if not (suite / "runs.jsonl").exists():
        (suite / "pilot.jsonl").unlink(missing_ok=True)
        flags = f"--model {MODEL} --seeds {options.seeds} --menu-seeds 0 --max-new-tokens {options.new_tokens}"
        probe = [options.col, "probe", "--out", suite, "--sample-rounds", str(options.rounds + 1), *flags.split()]
        subprocess.run(probe, check=True, stdout=sys.stderr)
    last = max(call["round"] for call in read_rows(suite / "pilot.jsonl"))
    return requests_from(suite / "pilot.jsonl", range(last - options.rounds + 1, last + 1), options.new_tokens)


def waves(requests: list[Row]) -> list[list[Row]]:
    return [list(wave) for _, wave in itertools.groupby(requests, key=lambda request: request["wave"])]


def prompt_tokens(tokenizer: Any, request: Row) -> list[int]:
    text = tokenizer.apply_chat_template(request["messages"], tokenize=False, add_generation_prompt=True)
    return list(tokenizer.encode(text, add_special_tokens=False))


def measured(command: list[str]) -> tuple[Row, int]:
    """The JSON that a command prints last, and its peak resident memory in MB."""
    peak_kb = 0
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(command, stdout=output) as child:
        # The kernel's own account of a child's peak would include this process's, from before the exec.
        while child.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak_kb = int(found[1]) if found else peak_kb
            time.sleep(0.1)
        if child.returncode:
            raise SystemExit(f"failed: {' '.join(command)}")
        output.seek(0)
        return json.loads(output.readlines()[-1]), peak_kb * 1024 // 10**6


def generate(col: Path, model: str, requests: list[Row], flags: list[str]) -> tuple[Row, int]:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        write_rows(Path(file.name), requests)
        return measured([str(col), "generate", file.name, "--model", model, *flags])


def time_col(col: Path, model: str, requests: list[Row], flags: list[str]) -> Timing:
    output, peak_mb = generate(col, model, requests, ["--ignore-stop", *flags])
    for request, reply in zip(requests, output["replies"], strict=True):
        assert reply["completion_tokens"] == request["sampler"]["max_new_tokens"]
    settings = "{device}, {dtype}, {kernel} kernel".format(**output["hardware"])
    return Timing("col", settings, len(requests), sum(output["wave_seconds"]), peak_mb)


def print_table(timings: list[Timing]) -> None:
    """The first timing is the one that the others are compared with."""
    print("\n| Engine | Settings | Calls timed | Calls/s | col is faster by | Peak host MB |")
    print("|---|---|---|---|---|---|")
    for timing in timings:
        figures = f"{timing.calls} | {timing.rate:.3f} | {timings[0].rate / timing.rate:.2f}× | {timing.peak_mb or '–'}"
        print(f"| {timing.engine} | {timing.settings} | {figures} |")
