"""Seeded C functions with tangled loops, in which every value ends up in what is printed."""

import random

VARIABLES = "abcd"
FUNCTIONS = 12


def expression(choose, number):
    x, y = choose.choices([*VARIABLES, "p", "q", "*cell"], k=2)
    forms = [f"{x} + {y}", f"{x} * 3 ^ {y}", "p * q + 7", f"(q ? {x} / q : p % 5)", f"{x} >> 1", "*cell + p"]
    if number:
        forms.append(f"f{choose.randrange(min(number, 3))}({x} % 4, {y} % 3, cell)")
    return choose.choice(forms)


def statements(choose, number, depth, in_loop):
    for _ in range(choose.randint(1, 3)):
        test = f"({expression(choose, 0)}) % {choose.randint(2, 5)} == 0"
        kind = choose.choice(["set", "set", "leave", *["loop", "loop", "if", "switch"] * (depth > 0)])
        if kind == "set":
            target = choose.choice([*VARIABLES * 2, "*cell"])
            yield f"{{ unsigned gain = {expression(choose, number)}; {target} += gain; }}"
        elif kind == "leave":
            yield f"if ({test}) {choose.choice(['goto out', 'return a ^ c', *['break', 'continue'] * 3 * in_loop])};"
        elif kind == "loop":
            body, i = " ".join(statements(choose, number, depth - 1, True)), f"i{depth}"
            bound = choose.choice(["p", "q", "5"])
            loops = [f"for (unsigned {i} = 0; {i} < {bound}; {i}++) {{ b += {i}; {body} }}"]
            yield choose.choice([*loops, f"{{ unsigned {i} = 0; do {{ {body} }} while (++{i} < {bound}); d += {i}; }}"])
        else:
            first, second = (" ".join(statements(choose, number, depth - 1, in_loop)) for _ in range(2))
            if kind == "if":
                yield f"if ({test}) {{ {first} }} else {{ {second} }}"
            else:
                yield f"switch (a % 5) {{ case 0: case 3: break; case 1: {{ {first} }} default: {{ {second} }} }}"


def program(seed):
    choose, lines = random.Random(seed), ["int printf(const char *, ...);"]
    for number in range(FUNCTIONS):
        lines += [
            f"unsigned f{number}(unsigned p, unsigned q, unsigned *cell) {{",
            "unsigned a = p, b = q, c = 1, d = 2;",
        ]
        lines += [*statements(choose, number, 3, False), "out: return a + 3 * b + 5 * c + 7 * d; }"]
    lines.append(
        "int main(void) { for (unsigned p = 0; p < 7; p++) for (unsigned q = 0; q < 4; q++) { unsigned cell = 9;"
    )
    lines += [f'printf("%u ", f{number}(p, q, &cell));' for number in range(FUNCTIONS)]
    return "\n".join([*lines, 'printf("%u\\n", cell); } }'])
