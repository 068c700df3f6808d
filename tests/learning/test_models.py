"""The examples of published models, on tiny random weights, and the cache that decoding keeps."""

import io
import math

import numpy as np
from harness import ROOT, TnsCase

EXAMPLES = ROOT / "scripts" / "examples"
WORDS, PLACES, WIDTH, HEADS, LAYERS = 90, 24, 64, 4, 2


def random_weights(tables, matrices, norms, bias_axis):
    """`matrices` and `norms` each stand for a weight and a bias."""
    shapes = {f"{name}.weight": shape for name, shape in (tables | matrices).items()}
    shapes |= {f"{name}.bias": shape[bias_axis] for name, shape in matrices.items()}
    shapes |= {f"{name}.{part}": WIDTH for name in norms for part in ("weight", "bias")}
    random = np.random.default_rng(0)
    scale = {name: 1 if name.removesuffix(".weight") in norms else 0.2 for name in shapes}
    return {k: (scale[k] * random.normal(size=shape)).astype("f4") for k, shape in shapes.items()}


def gpt2_weights():
    sizes = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    return random_weights(
        {"wte": (WORDS, WIDTH), "wpe": (PLACES, WIDTH)},
        {f"h.{i}.{k}": WIDTH * np.array(v) for i in range(LAYERS) for k, v in sizes.items()},
        ["ln_f", *(f"h.{i}.ln_{j}" for i in range(LAYERS) for j in (1, 2))],
        bias_axis=1,
    )


def minilm_weights():
    sizes = {f"attention.self.{part}": (1, 1) for part in ("query", "key", "value")}
    sizes |= {"attention.output.dense": (1, 1), "intermediate.dense": (4, 1)}
    sizes |= {"output.dense": (1, 4)}
    layers = [f"encoder.layer.{i}" for i in range(LAYERS)]
    rows = {"word": WORDS, "position": PLACES, "token_type": 2}
    normed = ["embeddings", *(f"{k}{part}.output" for k in layers for part in ("", ".attention"))]
    return random_weights(
        {f"embeddings.{k}_embeddings": (count, WIDTH) for k, count in rows.items()},
        {f"{layer}.{k}": WIDTH * np.array(v) for layer in layers for k, v in sizes.items()},
        [f"{name}.LayerNorm" for name in normed],
        bias_axis=0,
    )


def norm(w, h, name, eps):
    standard = (h - h.mean(-1, keepdims=True)) / np.sqrt(h.var(-1, keepdims=True) + eps)
    return standard * w[f"{name}.weight"] + w[f"{name}.bias"]


def attend(q, k, v, visible=True):
    q, k, v = (x.reshape(len(x), HEADS, -1).swapaxes(0, 1) for x in (q, k, v))
    weights = np.exp(q @ k.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS)) * visible
    return (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(-1, WIDTH)


def next_token(w, tokens):
    """GPT-2 from the start, with no cache."""

    def dense(h, name):
        return h @ w[f"{name}.weight"] + w[f"{name}.bias"]

    h = w["wte.weight"][tokens].astype("f8") + w["wpe.weight"][: len(tokens)]
    for i in range(LAYERS):
        qkv = dense(norm(w, h, f"h.{i}.ln_1", 1e-5), f"h.{i}.attn.c_attn")
        h += dense(attend(*np.split(qkv, 3, axis=1), np.tri(len(h))), f"h.{i}.attn.c_proj")
        u = dense(norm(w, h, f"h.{i}.ln_2", 1e-5), f"h.{i}.mlp.c_fc")
        u *= (1 + np.tanh(math.sqrt(2 / math.pi) * (u + 0.044715 * u**3))) / 2
        h += dense(u, f"h.{i}.mlp.c_proj")
    return np.argmax(w["wte.weight"] @ norm(w, h[-1], "ln_f", 1e-5))


def embed(w, tokens):
    """MiniLM on one sentence, with no padding."""

    def dense(h, name):
        return h @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def add_to(h, found, name):
        return norm(w, h + dense(found, f"{name}.dense"), f"{name}.LayerNorm", 1e-12)

    rows = {"word": tokens, "position": range(len(tokens)), "token_type": 0}
    h = sum(w[f"embeddings.{k}_embeddings.weight"][at].astype("f8") for k, at in rows.items())
    h = norm(w, h, "embeddings.LayerNorm", 1e-12)
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        qkv = (dense(h, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        h = add_to(h, attend(*qkv), f"{layer}.attention.output")
        u = dense(h, f"{layer}.intermediate.dense")
        h = add_to(h, u * (1 + np.vectorize(math.erf)(u / math.sqrt(2))) / 2, f"{layer}.output")
    return h.mean(0) / np.linalg.norm(h.mean(0))


class Examples(TnsCase):
    def command(self, model, weights, ids, *more):
        np.savez(self.dir / "w.npz", **weights)
        np.save(self.dir / "ids.npy", ids)
        self.output("w.npz", "-o", "w.safetensors")
        return EXAMPLES / f"{model}.tns", "w.safetensors", "ids.npy", f"heads={HEADS}", *more

    def run_example(self, *args):
        return np.load(io.BytesIO(self.output(*self.command(*args))))

    def test_gpt2(self):
        for dtype, prompt in ("f4", [7, 80, 3, 3, 41]), ("f2", [11]):
            weights = {name: w.astype(dtype) for name, w in gpt2_weights().items()}
            tokens = list(prompt)
            while len(tokens) <= PLACES:
                tokens.append(next_token(weights, tokens))
            made = self.run_example("gpt2", weights, prompt, f"steps={len(tokens) - len(prompt)}")
            self.assertGreater(len(set(made)), 3)
            self.assertEqual([*prompt, *made], tokens)

    def test_minilm(self):
        weights, sentences = minilm_weights(), [[5, 9, 2, 77, 30, 6], [5, 6], [5, 88, 88, 6]]
        want = [embed(weights, tokens) for tokens in sentences]
        padded = [tokens + [0] * (6 - len(tokens)) for tokens in sentences]
        np.testing.assert_allclose(self.run_example("minilm", weights, padded), want, atol=1e-5)
        alone = self.run_example("minilm", weights, sentences[2])
        np.testing.assert_allclose(alone, want[2], atol=1e-5)

    def test_bad_ids(self):
        causes = {(1,) * (PLACES + 1): f"1 to {PLACES} tokens", (): f"1 to {PLACES} tokens"}
        causes |= {(1, i): f"{i} is out of range for {WORDS} rows" for i in (-1, WORDS)}
        for model, weights in ("gpt2", gpt2_weights()), ("minilm", minilm_weights()):
            for ids, cause in causes.items():
                done = self.tns(*self.command(model, weights, np.array(ids, "i8")))
                self.assertEqual(done.returncode, 2 if "range" in cause else 1)
                self.assertIn(cause, done.stderr.decode())


DECODING = """
fn blank() = eval(randn(3, 4, 401, 8, dtype=f32))
fn look(h, k, t) = scaled_dot_product_attention(h[:, none], k[:, :t + 1], k[:, :t + 1])[:, 0]

fn in_record(h, cache, i, t) {
    cache.k[i, :, t] = h
    return eval(look(h, cache.k[i], t)), cache
}
fn in_tuple(h, pair, t) {
    k, v = pair
    k[0, :, t] = h
    v[0][:, t] = -h
    return (softmax(h[:, none] @ k[0, :, :t + 1].mT) @ v[0, :, :t + 1])[:, 0], (k, v)
}
fn by_indices(h, cache, t) {
    cache.k[1, :, [t, t + 1]] = h
    cache.k[2, arange(4), t + arange(4)] = h
    return look(h, cache.k[1], t) + look(h, cache.k[2], t), cache
}
fn through_layers(h, cache, t) {
    for i in range(3) { h, cache = in_record(h, cache, i, t) }
    by_indices(h, cache, t)
}

h, cache, pairs = eval(randn(4, 8, dtype=f32)), {k: blank()}, ((blank(), blank()),)
kept = KEPT
eprint("start")
for t in range(4) {
    cache.k[0, :, t] = h
    h = look(h, cache.k[0], t)
    h, cache = through_layers(h, cache, t)
    h, pairs[0] = in_tuple(h, pairs[0], t)
    h = eval(h)
}
"""


class Cache(TnsCase):
    def whole_stores(self, kept):
        done = self.tns("--explain", "-e", DECODING.replace("KEPT", kept))
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = done.stderr.decode().partition("start")[2].splitlines()
        return [line for line in lines if "store" in line and "401" in line]

    def test_an_update_is_in_place(self):
        self.assertEqual(self.whole_stores("none"), [])
        self.assertTrue(self.whole_stores("cache"))

    def test_few_places_of_a_view(self):
        random = np.random.default_rng(0)
        start = random.normal(size=(3, 40, 300, 5))
        given = {"a": start, "i": np.array([7, -1, 7, 0]), "m": np.arange(300) % 149 == 0}
        places = ["1, :, i", "::-1, i, 2::2, 3", ":, 1:, i[:, None], i % 5", "-1, ::-3, m, None"]
        places += ["None, 1:, i, :, -2", "i % 3, 5:, i, 1:4", "..., 1:, i[:1], ::-1", "1:, i, i"]
        program, want = [], []
        for place in places:
            changed = start.copy()
            index = eval(f"np.s_[{place}]", {"np": np, **given})
            changed[index] = np.arange(changed[index].size).reshape(changed[index].shape)
            want.append(changed)
            values = f"reshape(arange(b[{place}].size), b[{place}].shape)"
            program.append(f"(fn(b) {{ b[{place}] = {values}; b }})(a)")
        for name, array in given.items():
            np.save(self.dir / f"{name}.npy", array)
        said = self.output(f"[{', '.join(program)}]", *(f"{name}={name}.npy" for name in given))
        for place, got, changed in zip(places, np.load(io.BytesIO(said)), want):
            self.assertTrue(np.array_equal(got, changed), place)
