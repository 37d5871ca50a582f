"""Times col, transformers and llama.cpp on the same mid-game calls of `channel`, on the same CPU threads."""

import argparse
import dataclasses
import json
import sys
import tempfile
import time
from pathlib import Path

import huggingface_hub
import torch
import transformers

from . import gguf_model, with_llama_cpp, with_transformers
from .work import (
    MODEL,
    Row,
    Timing,
    measured,
    print_table,
    prompt_tokens,
    read_rows,
    real_requests,
    time_col,
    waves,
    write_rows,
)

SEQUENTIAL_CALLS = 3


def run_peer(job: Row) -> Timing:
    requests = read_rows(Path(job["requests"]))
    if "gguf" in job:
        return with_llama_cpp.Peer(job["folder"], Path(job["gguf"]), requests, job["flash"], job["unified"]).time()
    return with_transformers.Peer(job["folder"], job["dtype"], "cpu").time(requests, job["batched"])


def time_peer(settings: Row, requests: list[Row]) -> Timing:
    """In a process of its own, so that its memory is its own."""
    with tempfile.NamedTemporaryFile() as file:
        write_rows(Path(file.name), requests)
        job = json.dumps({**settings, "requests": file.name})
        output, peak_mb = measured([sys.executable, "-m", "harness.peers", "--job", job])
    timing = Timing(**{**output, "peak_mb": peak_mb})
    print(f"{timing.engine} ({timing.settings}): {timing.calls} calls in {timing.seconds:.1f} s", file=sys.stderr)
    return timing


def at_its_best(start: Row, changes: list[Row], trial: list[Row], requests: list[Row]) -> Timing:
    """Tries each change of settings on a short trial, keeps it if it helps, and then times the real work."""
    best, seconds = start, time_peer(start, trial).seconds
    for change in changes:
        if (tried := time_peer({**best, **change}, trial).seconds) < seconds:
            best, seconds = {**best, **change}, tried
    return time_peer(best, requests)


def shortened(request: Row) -> Row:
    system, user = request["messages"]
    messages = [system, {**user, "content": user["content"][:20]}]
    return {**request, "messages": messages, "sampler": {**request["sampler"], "max_new_tokens": 16}}


def peak_gflops() -> float:
    """The fastest of PyTorch's large square products, in f32 or bf16."""
    rates = []
    for dtype, size in [(torch.float32, 3072), (torch.bfloat16, 1024)]:
        square = torch.rand(size, size, dtype=dtype)
        for _ in range(6):
            started = time.perf_counter()
            torch.mm(square, square)
            rates.append(2 * size**3 / (time.perf_counter() - started) / 1e9)
    return max(rates)


def needed_gflop(folder: str, requests: list[Row]) -> float:
    """The arithmetic that is left when every prefix that two calls share is computed once."""
    config, tokenizer = (
        json.loads(Path(folder, "config.json").read_text()),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    hidden, layers = config["hidden_size"], config["num_hidden_layers"]
    kv_width = hidden // config["num_attention_heads"] * config["num_key_value_heads"]
    weights = layers * hidden * (2 * hidden + 2 * kv_width + 3 * config["intermediate_size"])
    prompts, total = [prompt_tokens(tokenizer, request) for request in requests], 0
    for number, (prompt, request) in enumerate(zip(prompts, requests, strict=True)):
        reused = max((with_llama_cpp.shared_length(prompt, earlier) for earlier in prompts[:number]), default=0)
        new_tokens = request["sampler"]["max_new_tokens"]
        total += sum(
            2 * weights + 4 * layers * hidden * position for position in range(reused, len(prompt) + new_tokens - 1)
        )
        total += 2 * new_tokens * hidden * config["vocab_size"]
    return total / 1e9


def main(options: argparse.Namespace) -> None:
    options.cache.mkdir(parents=True, exist_ok=True)
    requests = real_requests(options)
    folder = str(Path(huggingface_hub.hf_hub_download(MODEL, "config.json")).parent)
    files = {dtype: options.cache / f"{dtype}.gguf" for dtype in ["bf16", "f16"]}
    for dtype, file in files.items():
        if not file.exists():
            gguf_model.convert(Path(folder), file, dtype)

    limit = peak_gflops()
    ours = time_col(options.col, folder, requests, ["--device", "cpu"])
    first_wave = waves(requests)[0]
    spread = requests[:: len(requests) // SEQUENTIAL_CALLS + 1]
    # As wide as the real work, since that decides between the settings, but with short prompts and replies.
    trial = [shortened(call) for call in first_wave]
    in_f32: Row = {"folder": folder, "dtype": "float32"}
    sequential = at_its_best({**in_f32, "batched": False}, [{"dtype": "bfloat16"}], spread[:1], spread)
    batched = at_its_best({**in_f32, "batched": True}, [{"dtype": "bfloat16"}], trial[:4], first_wave)
    llama_settings = {"folder": folder, "gguf": str(files["bf16"]), "flash": True, "unified": True}
    llama_changes: list[Row] = [{"gguf": str(files["f16"])}, {"unified": False}, {"flash": False}]
    llama = at_its_best(llama_settings, llama_changes, trial, requests)
    others = [
        time_col(options.col, folder, first_wave, ["--device", "cpu", "--kernel", kernel]) for kernel in options.also
    ]

    print_table([ours, *others, llama, batched, sequential])
    gflops = needed_gflop(folder, requests) / ours.seconds
    print(f"\ncol did {gflops:.0f} GFLOP/s of needed work: {gflops / limit:.0%} of the measured limit, {limit:.0f}.")
    ratios = {"vs_transformers_sequential": sequential, "vs_transformers_batched": batched, "vs_llama_cpp": llama}
    summary = {name: round(ours.rate / peer.rate, 2) for name, peer in ratios.items()}
    print(json.dumps({**summary, "calls_per_second": round(ours.rate, 3), "share_of_limit": round(gflops / limit, 2)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="bench/peers", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="ten calls a round for each (default: 3)")
    parser.add_argument("--rounds", type=int, default=3, help="mid-game rounds (default: 3)")
    parser.add_argument("--new-tokens", type=int, default=100, help="forced length of each reply (default: 100)")
    parser.add_argument("--also", nargs="*", default=[], metavar="KERNEL", help="also time these kernels, such as avx2")
    for internal in ["--col", "--cache"]:
        parser.add_argument(internal, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        print(json.dumps(dataclasses.asdict(run_peer(arguments.job))))
    else:
        main(arguments)
