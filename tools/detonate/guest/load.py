"""Unpacks, builds and imports the package that is detonated. The last two run its code.

Usage: load.py unpack WHEEL FOLDER; load.py build BACKEND [BACKEND_PATH...], in the source folder; load.py import
"""

import importlib
import os
import sys
from typing import Any

MODULES = ".modules"


def modules_among(paths: list[str]) -> list[str]:
    """The outermost packages, and the modules that lie in none."""
    packages = {os.path.dirname(path) for path in paths if path.endswith("/__init__.py")}
    outermost = [one for one in packages if not any(one.startswith(f"{other}/") for other in packages)]
    alone = [path.split(".")[0] for path in paths if "/" not in path and path.endswith((".py", ".so"))]
    names = (path.split("/") for path in {*outermost, *alone})
    return sorted(".".join(parts) for parts in names if all(map(str.isidentifier, parts)))


def unpack(archive: str, folder: str) -> None:
    """Installs a wheel, and writes down what there is to import."""
    paths = []
    with importlib.import_module("zipfile").ZipFile(archive) as wheel:
        for member in wheel.infolist():
            parts = member.filename.split("/", 2)
            if len(parts) == 3 and parts[0].endswith(".data") and parts[1] in ("purelib", "platlib") and parts[2]:
                member.filename = parts[2]
            os.chmod(wheel.extract(member, folder), 0o755)
            paths.append(member.filename)
    with open(os.path.join(folder, MODULES), "w") as listing:
        print(*modules_among(paths), file=listing)


def site_packages() -> str:
    return f"{sys.prefix}/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


def build(backend_name: str, *folders: str) -> None:
    target = site_packages()
    sys.path[:0] = map(os.path.abspath, folders)
    module, _, attributes = backend_name.partition(":")
    backend: Any = importlib.import_module(module)
    for name in filter(None, attributes.split(".")):
        backend = getattr(backend, name)
    os.mkdir("/tmp/wheels")
    unpack(os.path.join("/tmp/wheels", backend.build_wheel("/tmp/wheels")), target)


def load() -> None:
    with open(os.path.join(site_packages(), MODULES)) as listing:
        modules = listing.read().split()
    faults = []
    for module in modules:
        try:
            importlib.import_module(module)
        except BaseException as fault:  # one module's exit must not keep the next from loading
            faults.append(f"{module}: {fault!r}")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    if sys.path[0] == os.path.dirname(__file__):
        del sys.path[0]
    step, *words = sys.argv[1:]
    del sys.argv[1:]
    steps: dict[str, Any] = {"unpack": unpack, "build": build, "import": load}
    steps[step](*words)
