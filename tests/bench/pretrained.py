"""scripts/examples/gpt2.tns and minilm.tns in PyTorch, as a program of their own.

`pretrained.py MODEL WEIGHTS STEPS RUNS` reads ids.npy and writes expected.npy. Given any RUNS, it
does the work that many times more, with the weights in its own memory, and prints the best time.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

Weights = Mapping[str, Tensor]


def gpt2(w: Weights, tokens: Tensor, steps: int) -> Tensor:
    width = w["wpe.weight"].shape[1]
    layers, heads = sum("ln_1.bias" in name for name in w), width // 64

    def dense(h: Tensor, name: str) -> Tensor:
        return torch.addmm(w[f"{name}.bias"], h, w[f"{name}.weight"])

    def norm(h: Tensor, name: str) -> Tensor:
        return functional.layer_norm(h, (width,), w[f"{name}.weight"], w[f"{name}.bias"])

    keys, values = torch.empty(2, layers, 1, heads, len(tokens) + steps, 64)
    seen, made = 0, []
    for _ in range(steps):
        end = seen + len(tokens)
        h = w["wte.weight"][tokens] + w["wpe.weight"][seen:end]
        for i in range(layers):
            qkv = dense(norm(h, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn")
            q, k, v = qkv.view(1, len(h), 3, heads, -1).permute(2, 0, 3, 1, 4)
            keys[i, :, :, seen:end], values[i, :, :, seen:end] = k, v
            found = functional.scaled_dot_product_attention(
                q, keys[i, :, :, :end], values[i, :, :, :end], is_causal=seen == 0
            )
            h = h + dense(found.transpose(1, 2).reshape(h.shape), f"h.{i}.attn.c_proj")
            wide = dense(norm(h, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")
            h = h + dense(functional.gelu(wide, approximate="tanh"), f"h.{i}.mlp.c_proj")
        tokens, seen = (w["wte.weight"] @ norm(h[-1], "ln_f")).argmax()[None], end
        made.append(tokens)
    return torch.cat(made)


def minilm(w: Weights, ids: Tensor, heads: int = 12) -> Tensor:
    is_token = ids != 0

    def dense(h: Tensor, name: str) -> Tensor:
        return functional.linear(h, w[f"{name}.weight"], w[f"{name}.bias"])

    def norm(h: Tensor, name: str) -> Tensor:
        weight, bias = w[f"{name}.LayerNorm.weight"], w[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(h, h.shape[-1:], weight, bias, eps=1e-12)

    def add_to(h: Tensor, found: Tensor, name: str) -> Tensor:
        return norm(h + dense(found, f"{name}.dense"), name)

    h = w["embeddings.word_embeddings.weight"][ids]
    h = h + w["embeddings.position_embeddings.weight"][: ids.shape[1]]
    h = norm(h + w["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for i in range(sum("query.bias" in name for name in w)):
        layer = f"encoder.layer.{i}"
        q, k, v = (
            dense(h, f"{layer}.attention.self.{part}").view(*ids.shape, heads, -1).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        found = functional.scaled_dot_product_attention(q, k, v, is_token[:, None, None])
        h = add_to(h, found.transpose(1, 2).reshape(h.shape), f"{layer}.attention.output")
        h = add_to(h, functional.gelu(dense(h, f"{layer}.intermediate.dense")), f"{layer}.output")
    return functional.normalize((h * is_token[..., None]).sum(1))


def main(model: str, path: str, steps: str, runs: str) -> None:
    ids = torch.from_numpy(np.load("ids.npy"))

    def run(w: Weights) -> Tensor:
        return gpt2(w, ids, int(steps)) if model == "gpt2" else minilm(w, ids)

    weights = load_file(path)
    np.save("expected.npy", run(weights).numpy())
    if not int(runs):
        return
    weights = {name: weight.clone() for name, weight in weights.items()}
    times = []
    for _ in range(int(runs)):
        start = time.perf_counter()
        run(weights)
        times.append(time.perf_counter() - start)
    print(min(times))


if __name__ == "__main__":
    with torch.inference_mode():
        main(*sys.argv[1:])
