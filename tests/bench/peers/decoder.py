"""Times SmolLM2-135M-Instruct beside transformers, and compares their greedy tokens: decoder.py FOLDER_OF_PROGRAMS

PyTorch runs in float and in bfloat16, and the quicker counts. The tokens must be those of float, in which statigrad
adds up too.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Explain how a computer solves a differential equation, step by step."
COUNT, ROUNDS = 64, 3


def time_ours(program, prompt, threads):
    command = [program, hf_hub_download(MODEL, "model.safetensors"), str(COUNT), *map(str, prompt)]
    output = subprocess.check_output(command, env={**os.environ, "OMP_NUM_THREADS": str(threads)}, text=True)
    words, tokens = (line.split() for line in output.splitlines())
    return dict(zip(words[::2], map(float, words[1::2]), strict=True)), list(map(int, tokens))


@torch.inference_mode()
def time_theirs(model, prompt, count):
    """A bare loop with a cache, which is quicker than `generate`."""
    step = model(torch.tensor([prompt]), use_cache=True)
    tokens = [step.logits[0, -1].argmax().item()]
    start = time.perf_counter()
    while len(tokens) < count:
        step = model(torch.tensor([tokens[-1:]]), past_key_values=step.past_key_values, use_cache=True)
        tokens.append(step.logits[0, -1].argmax().item())
    return (count - 1) / (time.perf_counter() - start), tokens


def main() -> None:
    folder = Path(sys.argv[1])
    chat = [{"role": "user", "content": QUESTION}]
    prompt = transformers.AutoTokenizer.from_pretrained(MODEL).apply_chat_template(chat, add_generation_prompt=True)
    prompt = prompt["input_ids"]
    wide, narrow = (
        transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype) for dtype in (torch.float, torch.bfloat16)
    )
    met = True
    for threads in (1, 2):
        torch.set_num_threads(threads)
        best, loads = {"torch": 0, "decoder": 0, "decoder_float16": 0, "decoder_float": 0}, []
        for _ in range(ROUNDS):
            rate, expected = time_theirs(wide, prompt, COUNT)
            best["torch"] = max(best["torch"], rate, time_theirs(narrow, prompt, COUNT // 4)[0])
            for name in ("decoder_float", "decoder_float16", "decoder"):
                figures, tokens = time_ours(folder / name, prompt, threads)
                assert tokens == expected, (name, tokens, expected)
                best[name] = max(best[name], figures["rate"])
            loads.append(figures)
        rate, bandwidth = best["decoder"], max(each["bandwidth"] for each in loads)
        load = min(each["load"] for each in loads) / min(each["read"] for each in loads)
        peak = max(each["peak"] / each["weights"] for each in loads)
        print(
            f"{threads} thread(s): {rate:.1f} tokens a second,",
            f"{rate / best['torch']:.2f}x PyTorch ({best['torch']:.1f}),",
            f"{rate * figures['weights'] / bandwidth:.0%} of {bandwidth / 1e9:.1f} GB/s;",
            f"{rate / best['decoder_float']:.2f}x float weights, and in float16",
            f"{best['decoder_float16'] / best['decoder_float']:.2f}x;",
            f"load_model has {1 / load:.2f}x the speed of a read, and peaks at {peak:.0%} of the weights",
        )
        met &= rate >= 3 * best["torch"] and rate >= 1.6 * best["decoder_float"] and load <= 1.5 and peak <= 1.25
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
