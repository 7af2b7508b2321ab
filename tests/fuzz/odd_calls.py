"""Programs that call every modelled operation with odd arguments, which changing bytes at random seldom reaches."""

import random
import re
import tomllib
from pathlib import Path

MODELS = Path(__file__).parent.parent.parent / "rules/models"
CALLS_IN_A_PROGRAM = 8

SHARED = {
    "text": [
        "''",
        "'a'",
        "'é中😀'",
        "'%'",
        "'{'",
        "'$'",
        "'0x'",
        "'hex'",
        "'../a/'",
        "'http://'",
        "'('",
        "(u+'a')",
        "c",
    ],
    "number": ["0", "1", "(-1)", "3", "(0.5)", "255", "(1e-7)", "(2**31)", "(-9e15)", "(9e15)", "(1e18)", "(1e999)"],
    "list": ["[]", "[1,2]", "['b','a']", "[[]]", "[u]", "l"],
    "record": ["({})", "({'a':1})", "u"],
}
VALUES = {
    "javascript": {
        **SHARED,
        "bytes": ["Buffer.from('')", "Buffer.from('0123456789abcdef')", "new Uint8Array(2)"],
        "dict": ["new Map()", "new Map([[1,2]])", "undefined", "null"],
        "regex": ["/a*/g", "/(a)|()/", "/$/g"],
        "function": ["(x=>x)", "(x=>l.push(x))", "(x=>l.pop())", "(class{})", "String"],
    },
    "python": {
        **SHARED,
        "bytes": ["b''", "b'0123456789abcdef'", "bytearray(2)"],
        "dict": ["({})", "({1:2})", "None"],
        "regex": ["re.compile('(a)|()')"],
        "function": ["(lambda *x:x)", "(lambda *x:l.append(x))", "(lambda *x:l.pop())", "str"],
    },
}
PREAMBLES = {
    "javascript": "a.js\nlet u = unknown(), c = u ? 'a' : [1], l = [1, 'a']; l.push(l);\n",
    "python": "a.py\nimport re\nu = unknown(); c = 'a' if u else [1]; l = [1, 'a']; l.append(l)\n",
}
OPERATORS = ["+", "-", "*", "/", "%", "**", "<<", ">>", "&", "<", "==", " in "]


def operations(language, chance):
    """Pairs of a path and whether it starts at a module."""
    for file in sorted((MODELS / language).glob("*.toml")):
        tables = [table for table in tomllib.loads(file.read_text()).values() if isinstance(table, dict)]
        for key, model in (item for table in tables for item in table.items()):
            if isinstance(model, dict) and "op" in model:
                path = re.sub(r"\{(.*?)\}", lambda m: chance.choice(m[1].split(",")), chance.choice(key.split()))
                yield path, file.stem != "language"


def statement(language, path, is_module, chance):
    def value():
        return chance.choice(chance.choice(list(VALUES[language].values())))

    root, rest = re.match(r"([^.(]*)(.*)", path).groups()
    if rest.startswith("()") and root in (*VALUES[language], "any"):
        root, rest = chance.choice(VALUES[language].get(root, [value()])), rest[2:]
        root = f"({root})"
    elif is_module:
        root = f"{'require' if language == 'javascript' else '__import__'}('{root}')"
    call = re.sub(r"\(\)", lambda _: f"({','.join(value() for _ in range(chance.randint(0, 4)))})", rest + "()")
    return f"x = {root}{call}; x = x{chance.choice(OPERATORS)}{value()}; x = ({value()})[{value()}]\n"


def programs(language, rounds, seed=0):
    chance = random.Random(seed)
    lines = [statement(language, *found, chance) for _ in range(rounds) for found in operations(language, chance)]
    for start in range(0, len(lines), CALLS_IN_A_PROGRAM):
        yield (PREAMBLES[language] + "".join(lines[start : start + CALLS_IN_A_PROGRAM])).encode()
