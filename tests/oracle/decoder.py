"""Writes a small Llama of transformers, and what it predicts, for tests/decoder/llama_test.cpp."""

from pathlib import Path

import safetensors.torch
import torch
import transformers

SAMPLES = Path(__file__).resolve().parents[1] / "decoder/samples"

torch.manual_seed(0)
config = transformers.LlamaConfig(
    vocab_size=37,
    hidden_size=24,
    intermediate_size=20,
    num_hidden_layers=2,
    num_attention_heads=6,
    num_key_value_heads=2,
    rope_theta=100,
    rms_norm_eps=1e-5,
    tie_word_embeddings=True,
    initializer_range=0.5,
    eos_token_id=None,
)
model = transformers.LlamaForCausalLM(config).eval()
for name, weight in model.named_parameters():
    weight.data = (weight + 0.2 * torch.randn_like(weight) * ("norm" in name)).bfloat16().float()
weights = {name: weight.detach().bfloat16() for name, weight in model.named_parameters()}
safetensors.torch.save_file(weights, SAMPLES / "llama.safetensors")

tokens = model.generate(torch.randint(37, (1, 15)), max_new_tokens=12, do_sample=False)
expected = {"tokens": tokens[0], "logits": model(tokens).logits[0].detach()}
safetensors.torch.save_file(expected, SAMPLES / "llama_outputs.safetensors")
print(tokens)
