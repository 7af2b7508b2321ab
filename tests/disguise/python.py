"""Disguises for Python packages. Each takes (path, text) pairs and a random.Random, and keeps the behaviour."""

import ast
import base64
import builtins
import codecs
import re
import zlib

# Build backends call these by name.
HOOK_NAME = re.compile(r"__.*__|test.*|pdm_.*|build_.*|get_requires_.*|prepare_metadata_.*")


def fresh_name(rng):
    return "_" + "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=7))


def parsed(files):
    return {path: ast.parse(text.encode()) for path, text in files if path.endswith(".py") and text.strip()}


def unparsed(files, trees):
    return [(path, ast.unparse(trees[path]) + "\n" if path in trees else text) for path, text in files]


def rename_uses(tree, names):
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.name = names.get(node.name, node.name)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [names.get(name, name) for name in node.names]


def bound_name(node):
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    return node.name if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else None


def names_seen_from_outside(node):
    match node:
        case ast.ClassDef(body=body):
            return [bound_name(inner) for member in body for inner in [member, *getattr(member, "targets", [])]]
        case ast.Attribute(attr=name) | ast.arg(arg=name):
            return [name]
        case ast.alias():
            return [node.name, node.asname]
        case ast.Constant(value=str(text)):
            return re.findall(r"\w+", text)
    return []


def renamed(files, rng):
    """Variables, functions and classes get meaningless names."""
    trees = parsed(files)
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    kept = {name for node in nodes for name in names_seen_from_outside(node)} | set(dir(builtins))
    kept |= {word for path, text in files if path not in trees for word in re.findall(r"\w+", text)}
    private = sorted(name for name in set(map(bound_name, nodes)) - kept if name and not HOOK_NAME.fullmatch(name))
    names = {name: fresh_name(rng) for name in private}
    for tree in trees.values():
        rename_uses(tree, names)
    return unparsed(files, trees)


class Aliaser(ast.NodeTransformer):
    def __init__(self, rng):
        self.rng = rng
        self.names = {}

    def alias_of(self, name):
        return self.names.setdefault(name, fresh_name(self.rng))

    def visit_Import(self, node):
        lines = []
        for item in node.names:
            alias = self.alias_of(item.asname or item.name.split(".")[0])
            if "." in item.name and not item.asname:
                lines.append(f"{alias} = __import__({item.name!r})")
            else:
                by_call = f"{alias} = __import__('importlib').import_module({item.name!r})"
                lines.append(self.rng.choice([f"import {item.name} as {alias}", by_call]))
        return ast.parse("\n".join(lines)).body

    def visit_ImportFrom(self, node):
        if node.level == 0 and node.module != "__future__":
            for item in node.names:
                item.asname = None if item.name == "*" else self.alias_of(item.asname or item.name)
        return node

    def visit_JoinedStr(self, node):
        return node  # Python 3.11 has too few kinds of quote for more strings in here

    def visit_Attribute(self, node):
        of_import = isinstance(node.value, ast.Name) and node.value.id in self.names
        if of_import and isinstance(node.ctx, ast.Load) and self.rng.random() < 0.5:
            return ast.parse(f"getattr({node.value.id}, {node.attr!r})", mode="eval").body
        return self.generic_visit(node)


def aliased(files, rng):
    """Imports get other names, and some of their members are fetched with getattr."""
    trees = parsed(files)
    for tree in trees.values():
        aliaser = Aliaser(rng)
        rename_uses(aliaser.visit(tree), aliaser.names)
    return unparsed(files, trees)


class Splitter(ast.NodeTransformer):
    """Moves strings into one module, and passes every call's first argument through a function of another."""

    def __init__(self, rng):
        self.rng = rng
        self.strings, self.relay, self.imports = (fresh_name(rng) for _ in range(3))
        self.modules = {self.strings: "", self.relay: "def give(value):\n    return value\n", self.imports: ""}

    def split(self, tree):
        rest, names = [], []
        for statement in tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
                self.modules[self.imports] += ast.unparse(statement) + "\n"
                names += [item.asname or item.name.split(".")[0] for item in statement.names]
            else:
                rest.append(self.visit(statement))
        head = f"import {self.strings}, {self.relay}\n"
        head += f"from {self.imports} import {', '.join(names)}\n" if names else ""
        tree.body = ast.parse(head).body + rest

    def visit_JoinedStr(self, node):
        return node

    def visit_Constant(self, node):
        if not isinstance(node.value, str | bytes):
            return node
        name = fresh_name(self.rng)
        self.modules[self.strings] += f"{name} = {node.value!r}\n"
        return ast.Attribute(ast.Name(self.strings), name)

    def visit_Call(self, node):
        self.generic_visit(node)
        if node.args and not isinstance(node.args[0], ast.Starred):
            node.args[0] = ast.Call(ast.Attribute(ast.Name(self.relay), "give"), [node.args[0]], [])
        return node


def split(files, rng):
    """Imports, strings and a step of each flow move into three new modules."""
    trees = parsed(files)
    added = []
    for tree in trees.values():
        splitter = Splitter(rng)
        splitter.split(tree)
        added += [(f"{name}.py", text) for name, text in splitter.modules.items()]
    return unparsed(files, trees) + added


ENCODINGS = [
    lambda code: f"__import__('base64').b64decode({base64.b64encode(code.encode())!r})",
    lambda code: f"__import__('base64').b32decode({base64.b32encode(code.encode())!r}).decode()",
    lambda code: f"__import__('zlib').decompress(__import__('base64').b85decode({packed(code)!r}))",
    lambda code: f"bytes.fromhex({code.encode().hex()!r}).decode('utf-8')",
    lambda code: f"__import__('codecs').decode({codecs.encode(code, 'rot13')!r}, 'rot13')",
    lambda code: f"{code[::-1]!r}[::-1]",
    lambda code: f"''.join(map(chr, {[ord(letter) for letter in code]}))",
    lambda code: f"bytes(b ^ 90 for b in {bytes(byte ^ 90 for byte in code.encode())!r})",
]


def packed(code):
    return base64.b85encode(zlib.compress(code.encode()))


def encoded(files, rng):
    """Each module becomes an exec of an exec, under two different encodings."""
    trees = parsed(files)
    for path, tree in trees.items():
        inner, outer = rng.sample(ENCODINGS, 2)
        trees[path] = ast.parse(f"exec({outer(f'exec({inner(ast.unparse(tree))})')})")
    return unparsed(files, trees)


DISGUISES = {"renamed": renamed, "aliased": aliased, "split": split, "encoded": encoded}
