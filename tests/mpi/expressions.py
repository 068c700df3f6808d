"""Random expressions over x, a file's matrix; s, one that is kept split; and k, of integers."""

from __future__ import annotations

from random import Random

DTYPES = ("f32", "f64", "i32", "i64", "u8", "f16")


def matrix(random: Random, depth: int) -> str:
    """An expression with the shape of x."""
    if depth == 0:
        return random.choice(
            (
                "x",
                "x",
                "s",
                "s",
                "k",
                "randn(n, m)",
                "rand(n, m, dtype=f32)",
                "randint(0, 9, (n, m))",
            )
        )
    a, b = matrix(random, depth - 1), matrix(random, random.randrange(depth))
    axis, shift = random.randrange(2), random.choice((1, 2, 3, -1, -7, 500))
    fold = random.choice(("sum", "mean", "max", "min", "nansum", "std"))
    edges = random.choice(("edge", "wrap", "constant"))
    return random.choice(
        (
            f"{random.choice(('sin', 'tanh', 'abs', 'square'))}({a})",
            f"({a} {random.choice('+-*')} {b})",
            f"maximum({a}, {b})",
            f"where({a} > 1, {b}, 2)",
            f"{random.choice(DTYPES)}(clip(nan_to_num({a}), 0, 99))",
            f"({a} - {fold}({b}, axis={axis}, keepdims=true))",
            f"({a} + {b}[{random.choice((0, -1, 'n // 2'))}])",
            f"({a} * arange(n)[:, none])",
            f"{random.choice(('cumsum', 'cummax'))}({a}, axis={axis})",
            f"roll({a}, {shift}, axis={axis})",
            f"{a}[::-1]",
            f"concat(({a}[1:], {b}[:1]))",
            f'stencil(f32({a}), [[1, 2, 0], [3, -4, 5], [0, 6, 7]], mode="{edges}")',
            f"softmax(f32({a}), axis={axis})",
            f"sort({a}, axis=1)",
            f"eval({a})",
        )
    )


def expression(random: Random) -> str:
    a, b = matrix(random, random.randrange(4)), matrix(random, random.randrange(2))
    axis = random.choice(("0", "1", "none"))
    fold = random.choice(("sum", "mean", "var", "prod", "max", "nanmin", "argmax", "argmin", "any"))
    return random.choice(
        (
            a,
            f"{fold}({a}, axis={axis})",
            f"{fold}({a}.T, axis={axis})",
            f"{fold}(stack(({a}, {b}), axis=1), axis={random.randrange(3)})",
            f"sum(stack(({a}, {b})), axis={random.choice(((0, 1), (1, 2), (0, 2)))})",
            f"cumsum({a})",
            f"{a}[{b} > 0.5]",
            f"sum({a}[{b}[:, 0] > 0.5], axis=0)",
            f"{a}[1:] - {b}[:-1]",
            f"{a}[{random.randrange(2)}::{random.randrange(2, 9)}]",
            f"{random.choice(('median', 'nanmedian'))}({a}, axis={axis})",
            f"quantile(f64({a}), [0.01, 0.4, 1], axis={axis})",
            f"topk(ravel({a}), 5)[{random.randrange(2)}]",
            f"histogram(tanh(f64(nan_to_num({a}))), 13)[0]",
        )
    )
