#!/usr/bin/env python3
"""ptx.py LIBRARY: compiles the PTX on standard input for this processor, by way of C.

So the stand-in runs what NVRTC made, with CUDA's own elementary functions. It knows the
instructions that the kernels need, and refuses any other, as it does arithmetic that the card's
assembler would be free to contract. Approximate instructions are computed exactly.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys

TYPE = re.compile(r"[usbf]\d+|pred")
STATEMENT = re.compile(
    r"\s*(?:(?P<brace>[{}])|(?P<label>[$\w]+):"
    r"|(?P<header>(?:\.\w+\s+)?\.(?:entry|func)\b[^{;]*)(?P<body>[{;])|(?P<plain>[^;]*);)"
)
VARIABLE = re.compile(r"\.(\w+)\s.*?\.[usbf](\d+)\b.*?([$\w]+)(?:\[(\d+)\])?\s*(?:=\s*(.*))?$")
SPECIAL = {f"%{name}.x": name for name in ("tid", "ntid", "ctaid", "nctaid")}
ROUNDINGS = {"rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
TO_INTEGER = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}

# Values in the operands a, b, c and d, of the type T with N bits. W is twice as wide, and f is the
# suffix of libm's names. Integers wrap.
EITHER = {
    "add": "{a} + {b}",
    "sub": "{a} - {b}",
    "neg": "-{a}",
    "mov": "{a}",
    "selp": "{c} ? {a} : {b}",
}
FLOAT = EITHER | {
    "mul": "{a} * {b}",
    "div": "{a} / {b}",
    "fma": "fma{f}({a}, {b}, {c})",
    "abs": "fabs{f}({a})",
    "min": "{a} == {b} && signbit({a}) || {a} < {b} || {b} != {b} ? {a} : {b}",
    "max": "{a} == {b} && signbit({b}) || {a} > {b} || {b} != {b} ? {a} : {b}",
    "copysign": "copysign{f}({b}, {a})",
    "rcp": "1 / {a}",
    "sqrt": "sqrt{f}({a})",
    "rsqrt": "1 / sqrt({a})",
    "ex2": "exp2({a})",
    "lg2": "log2({a})",
}
INTEGER = EITHER | {
    "mul.lo": "{a} * {b}",
    "mul.hi": "({W}){a} * {b} >> {N}",
    "mul.wide": "({W}){a} * {b}",
    "mad.lo": "{a} * {b} + {c}",
    "mad.hi": "(({W}){a} * {b} >> {N}) + {c}",
    "mad.wide": "({W}){a} * {b} + {c}",
    "div": "{b} ? ({W}){a} / {b} : 0xA5",
    "rem": "{b} ? ({W}){a} % {b} : 0xA5",
    "abs": "{a} < 0 ? -{a} : {a}",
    "min": "{a} < {b} ? {a} : {b}",
    "max": "{a} > {b} ? {a} : {b}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "not": "~{a}",
    "shl": "{b} < {N} ? {a} << {b} : 0",
    "shr": "{b} < {N} ? {a} >> {b} : {a} >> ({N} - 1) >> 1",
    "shf.l.wrap": "((u64){b} << 32 | {a}) << ({c} & 31) >> 32",
    "shf.r.wrap": "((u64){b} << 32 | {a}) >> ({c} & 31)",
    "clz": "{a} ? __builtin_clzl({a}) + {N} - 64 : {N}",
    "popc": "__builtin_popcountl({a})",
    "bfe": "field({a}, {b} & 255, {c} & 255, {N}, ({T})-1 < 0)",
    "bfi": "with_field({a}, {b}, {c} & 255, {d} & 255)",
    "prmt": "permuted({a}, {b}, {c})",
}
# The operands, counted from 0, whose type is not the instruction's.
OTHER_TYPES = {
    "selp": {2: "u8"},
    "shl": {1: "u32"},
    "shr": {1: "u32"},
    "bfe": {1: "u32", 2: "u32"},
    "bfi": {2: "u32", 3: "u32"},
}


def c_type(name: str) -> str:
    return "u8" if name == "pred" else name.replace("b", "u")


def split(operands: str) -> list[str]:
    return [part.strip() for part in re.findall(r"\s*(?:[{(].*?[})]|[^,]+)", operands)]


class Translator:
    """Each function has a frame of registers, r, which holds its variables too."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.scopes: list[dict[str, str]] = [dict(SPECIAL)]  # a register, or else an address
        self.frame = self.entry_frame = self.shared = self.barriers = self.start = 0
        self.entry = ""
        self.in_entry = False

    def find(self, name: str) -> str:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        sys.exit(f"ptx.py: unknown name {name}")

    def reserve(self, registers: int) -> str:
        self.frame += registers
        return f"r[{self.frame - registers}]"

    def read(self, operand: str, kind: str) -> str:
        if re.fullmatch(r"0[fd][0-9A-F]+", operand):
            return f"((Register){{0x{operand[2:]}}}).{kind}"
        if operand[0] == "!":
            return f"!{self.read(operand[1:], kind)}"
        value = operand if operand[0] in "-0123456789" else self.find(operand)
        return f"{value}.{kind}" if value.startswith("r[") else f"(({kind}){value})"

    def write(self, operand: str, kind: str, value: str) -> str:
        """An integer fills its register, which may be wider than the instruction's type."""
        if operand == "_":
            return ""
        return f"{self.find(operand)}.{kind if kind[0] == 'f' else 'u64'} = ({kind})({value});"

    def access(self, name: str, modes: list[str], kind: str, operands: list[str]) -> str:
        values, place = operands if name == "ld" else reversed(operands)
        base, _, offset = place.strip("[]").partition("+")
        registers = split(values.strip("{}"))
        size = len(registers) * int(kind[1:]) // 8
        address = f"{self.read(base, 'u64')} + {offset or 0}"
        if "shared" in modes:
            address = f"IN_SHARED({address}, {size})"
        steps = (
            self.write(register, kind, f"p[{i}]")
            if name == "ld"
            else f"p[{i}] = {self.read(register, kind)};"
            for i, register in enumerate(registers)
        )
        return f"u64 at = {address}; {kind} *p = (void *)ALIGNED(at, {size}); {' '.join(steps)}"

    def repack(self, kind: str, to: str, source: str) -> str:
        parts = split((to if to[0] == "{" else source).strip("{}"))
        bits = int(kind[1:]) // len(parts)
        if source[0] == "{":
            terms = (f"(u64){self.read(x, f'u{bits}')} << {i * bits}" for i, x in enumerate(parts))
            return self.write(to, kind, " | ".join(terms))
        steps = (self.write(x, f"u{bits}", f"whole >> {i * bits}") for i, x in enumerate(parts))
        return f"u64 whole = {self.read(source, kind)}; {' '.join(steps)}"

    def convert(self, modes: list[str], to: str, source: str, operand: str) -> str:
        value = self.read(operand, source)
        for mode in TO_INTEGER.keys() & modes:
            value = f"{TO_INTEGER[mode]}({value})"
        if "sat" in modes and to[0] == "f":
            return f"fmin(fmax({value}, 0), 1)"
        if to[0] == "f" or (source[0] != "f" and "sat" not in modes):
            return value
        bits = int(to[1:]) - (to[0] == "s")
        low, high = f"-0x1p{bits}L" if to[0] == "s" else "0", f"0x1p{bits}L - 1"
        of_nan = f"1UL << {int(to[1:]) - 1}" if "64" in (to[1:], source[1:]) else "0"
        return f"{value} != {value} ? {of_nan} : ({to})fminl(fmaxl({value}, {low}), {high})"

    def compare(self, modes: list[str], kind: str, operands: list[str]) -> str:
        a, b = (self.read(operand, kind) for operand in operands)
        test = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}.get(modes[0], modes[0])
        unordered = f"({a} != {a} || {b} != {b})"
        if test in ("nan", "num"):
            return unordered if test == "nan" else f"!{unordered}"
        if test.endswith("u"):
            return f"{unordered} || !({a} {ORDERS[OPPOSITES[test[:2]]]} {b})"
        return f"{a} {ORDERS[test]} {b}" + (f" && !{unordered}" if kind[0] == "f" else "")

    def with_carry(self, name: str, modes: list[str], kind: str, operands: list[str]) -> str:
        bits = int(kind[1:])
        *terms, last = (f"(u128){self.read(operand, f'u{bits}')}" for operand in operands[1:])
        first = f"(u{bits})({' * '.join(terms)} >> {bits * ('hi' in modes)})"
        sign = "-" if name.startswith("sub") else "+"
        total = f"{first} {sign} {last} {sign} {'carry' if len(name) == 4 else 0}"
        kept = f"carry = total >> {bits} & 1;" if "cc" in modes else ""
        return f"u128 total = {total}; {kept} {self.write(operands[0], kind, 'total')}"

    def arithmetic(self, name: str, modes: list[str], kind: str, operands: list[str]) -> str:
        bits = int(kind[1:])
        wide = f"{kind[0]}{2 * bits}"
        types = {2: wide} if "wide" in modes else OTHER_TYPES.get(name, {})
        values = [self.read(x, types.get(i, kind)) for i, x in enumerate(operands)]
        if "ftz" in modes and kind == "f32":
            values = [f"FLUSHED({value})" for value in values]
        if kind[0] == "f" and name in ("add", "sub", "mul") and not modes:
            sys.exit(f"ptx.py: {name}.{kind} may be contracted")
        template = FLOAT[name] if kind[0] == "f" else INTEGER[".".join([name, *modes])]
        named = dict(zip("abcd", values, strict=False))
        return template.format(**named, T=kind, W=wide, N=bits, f="f" * (bits == 32))

    def control(self, name: str, operands: list[str]) -> str:
        if name == "bra":
            return f"goto {operands[0]};"
        if name == "ret":
            return "return ENDED;"
        if name == "call":
            function = next(x for x in operands if x[0] != "(")
            lists = (split(x.strip("()")) for x in operands if x != function)
            return f"ptx_{function}({', '.join(self.find(x) for names in lists for x in names)});"
        if name in ("bar", "barrier") and self.in_entry:
            self.barriers += 1
            return f"return {self.barriers}; case {self.barriers}:;"
        raise KeyError(name)

    def instruction(self, opcode: str, operands: list[str]) -> str:
        name, *rest = opcode.split(".")
        kinds = [c_type(word) for word in rest if TYPE.fullmatch(word)]
        modes = [word for word in rest if not TYPE.fullmatch(word)]
        if not kinds:
            return self.control(name, operands)
        kind, to = kinds[0], operands[0]
        if name in ("ld", "st"):
            return self.access(name, modes, kind, operands)
        if name == "mov" and "{" in to + operands[1]:
            return self.repack(kind, to, operands[1])
        if "cc" in modes or name in ("addc", "subc", "madc"):
            return self.with_carry(name, modes, kind, operands)
        if name == "setp":
            return self.write(to, "u8", self.compare(modes, kind, operands[1:]))
        if name == "cvta":
            base = f"{'-' if 'to' in modes else '+'} (u64)shared" if "shared" in modes else ""
            return self.write(to, kind, f"{self.read(operands[1], kind)} {base}")
        if name == "cvt":
            value = self.convert(modes, kind, kinds[1], operands[1])
        else:
            value = self.arithmetic(name, modes, kind, operands[1:])
        for mode in ROUNDINGS.keys() & modes:
            value = f"ROUNDED({ROUNDINGS[mode]}, {kind}, {value})"
        if "ftz" in modes and kind == "f32":
            value = f"FLUSHED((f32)({value}))"
        if "wide" in modes:
            kind = f"{kind[0]}{2 * int(kind[1:])}"
        return self.write(to, kind, f"({value}) & 1" if "pred" in rest else value)

    def declare(self, text: str) -> None:
        scope = self.scopes[-1]
        if text.startswith(".reg"):
            for name, count in re.findall(r"([%$\w]+)(?:<(\d+)>)?", text.split(maxsplit=2)[2]):
                for suffix in range(int(count)) if count else [""]:
                    scope[f"{name}{suffix}"] = self.reserve(1)
            return
        space, name, size, bits, values = variable(text)
        if space == "shared":
            scope[name] = str(self.shared)
            self.shared += (size + 15) // 16 * 16
        elif space in ("global", "const"):
            scope[name] = f"(u64){name}"
            self.lines.append(
                f"static _Alignas(16) u{bits} {name}[{size * 8 // bits}] = {values or '{0}'};"
            )
        else:
            self.reserve(self.frame % 2)
            scope[name] = f"(u64)&{self.reserve((size + 7) // 8)}"

    def begin(self, header: str, has_body: bool) -> None:
        """A function is given the addresses of its result and parameters."""
        name = re.findall(r"([$\w]+)\s*\(", header.replace(".func", ""))[-1]
        parameters = [variable(text.strip()) for text in re.findall(r"\.param[^,)]*", header)]
        self.in_entry = ".entry" in header
        if self.in_entry:
            self.entry = name
            sizes = [parameter[2] for parameter in parameters]
            scope = {p[1]: f"(parameters + {sum(sizes[:i])})" for i, p in enumerate(parameters)}
            self.lines.append(f"const int parameter_sizes[] = {{{str(sizes)[1:-1]}, 0}};")
            self.lines.append("static int resume(Register *r, int place) {")
        else:
            scope = {parameter[1]: parameter[1] for parameter in parameters}
            listed = ", ".join(f"u64 {parameter}" for parameter in scope)
            self.lines.append(f"static int ptx_{name}({listed}) {'{' if has_body else ';'}")
        if has_body:
            self.scopes.append(scope)
            self.frame, self.start = 0, len(self.lines)

    def end(self) -> None:
        size = self.frame + 2 - self.frame % 2
        if self.in_entry:
            self.entry_frame = size
        opening = (
            "switch (place) { case 0:" if self.in_entry else f"_Alignas(16) Register r[{size}]; {{"
        )
        self.lines.insert(self.start, opening)
        self.lines.append("} return ENDED; }")

    def statement(self, text: str) -> None:
        if text[0] == ".":
            if not text.startswith(".pragma"):
                self.declare(text)
            return
        guard, opcode, operands = re.findall(r"^(?:@(\S+) )?(\S+)(.*)", text)[0]
        try:
            code = self.instruction(opcode, split(operands))
        except KeyError:
            sys.exit(f"ptx.py: unknown instruction {text}")
        self.lines.append((f"if ({self.read(guard, 'u8')}) " if guard else "") + f"{{ {code} }}")

    def translate(self, ptx: str) -> str:
        ptx = re.sub(r"//.*|^\.(?:version|target|address_size).*", "", ptx, flags=re.MULTILINE)
        for match in STATEMENT.finditer(" ".join(ptx.split())):
            if match["header"]:
                self.begin(match["header"], match["body"] == "{")
            elif match["label"]:
                self.lines.append(f"{match['label']}:;")
            elif match["brace"] == "{":
                self.scopes.append({})
            elif match["brace"]:
                self.scopes.pop()
                if len(self.scopes) == 1:
                    self.end()
            elif match["plain"]:
                self.statement(match["plain"].strip())
        sizes = f"enum {{ SHARED_BYTES = {self.shared}, FRAME_REGISTERS = {self.entry_frame} }};"
        return "\n".join([sizes, f"#define ENTRY {self.entry}", '#include "ptx.inc"', *self.lines])


def variable(text: str) -> tuple[str, str, int, int, str]:
    """A declaration's space, name, bytes, bits of an element, and initial values."""
    space, bits, name, count, values = VARIABLE.findall(text)[0]
    return space, name, int(count or 1) * int(bits) // 8, int(bits), values


def main() -> None:
    library = sys.argv[1]
    partial = f"{library}.{os.getpid()}"
    options = "-x c -w -pipe -shared -fPIC -fwrapv -frounding-math -ffp-contract=off".split()
    command = ["cc", *options, "-I", os.path.dirname(__file__), "-o", partial, "-", "-lm"]
    subprocess.run(command, input=Translator().translate(sys.stdin.read()), text=True, check=True)
    os.rename(partial, library)


if __name__ == "__main__":
    main()
