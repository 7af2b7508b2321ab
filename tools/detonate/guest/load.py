"""Unpacks, builds and imports the package that is detonated. The last two run its code.

Usage: load.py unpack WHEEL FOLDER; load.py build BACKEND [BACKEND_PATH...], in the source folder; load.py import
"""

import contextlib
import importlib
import os
import sys
from typing import Any

MODULES = ".modules"
FILE_EVENTS = {"open", "os.remove", "os.rmdir", "os.rename", "os.link", "os.symlink", "os.truncate"}
PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn"}
SOCKET_EVENTS = {"socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}
EFFECTS = FILE_EVENTS | PROCESS_EVENTS | SOCKET_EVENTS


class Attribution:
    """The kernel cannot tell whose code makes a call. This says so, by trying to open a file named for the answer."""

    def __init__(self, own: list[str]) -> None:
        self.own = tuple(own)
        self.standard = os.path.dirname(os.__file__)
        self.last = ""

    def __call__(self, event: str, details: tuple[object, ...]) -> None:
        if event in EFFECTS and not (event == "open" and details[0] == f"/.by/{self.last}"):
            earlier, self.last = self.last, self.actor()
            if earlier != self.last:
                with contextlib.suppress(OSError):
                    os.open(f"/.by/{self.last}", os.O_RDONLY)

    def actor(self) -> str:
        frame: Any = sys._getframe(2)
        while frame:
            if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
                return "loader"
            file = frame.f_globals.get("__file__")
            if isinstance(file, str) and not file.startswith(self.standard):
                return "package" if os.path.abspath(file).startswith(self.own) else "other"
            frame = frame.f_back
        return "loader"


def modules_among(paths: list[str]) -> list[str]:
    """The outermost packages, and the modules that lie in none."""
    packages = {os.path.dirname(path) for path in paths if path.endswith("/__init__.py")}
    outermost = [one for one in packages if not any(one.startswith(f"{other}/") for other in packages)]
    alone = [path.split(".")[0] for path in paths if "/" not in path and path.endswith((".py", ".so"))]
    # A wheel of namespace packages has no __init__.py.
    loose = [path.removesuffix(".py") for path in paths if path.endswith(".py")]
    names = (path.split("/") for path in {*outermost, *alone} or loose)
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
    sys.addaudithook(Attribution([os.getcwd() + os.sep]))
    module, _, attributes = backend_name.partition(":")
    backend: Any = importlib.import_module(module)
    for name in filter(None, attributes.split(".")):
        backend = getattr(backend, name)
    os.mkdir("/tmp/wheels")
    unpack(os.path.join("/tmp/wheels", backend.build_wheel("/tmp/wheels")), target)


def load() -> None:
    if not os.path.exists(os.path.join(site_packages(), MODULES)):
        sys.exit("nothing was built")
    with open(os.path.join(site_packages(), MODULES)) as listing:
        modules = listing.read().split()
    if not modules:
        sys.exit("nothing to import")
    stems = [os.path.join(site_packages(), *module.split(".")) for module in modules]
    sys.addaudithook(Attribution([stem + end for stem in stems for end in "/."]))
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
