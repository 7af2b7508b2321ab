"""Has a released pkgward serve a few packages and take decisions, and dumps its stores into store/.

    python -m tests.released.record_store PROGRAM

The files that are checked in came from commit b6127a2. They stand for what users keep, so a failing test is no reason
to write them again.
"""

import hashlib
import http.server
import json
import sqlite3
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

from bench import mirror_services as services
from tests.released import record

FOLDER = Path(__file__).parent / "store"
TOKEN = "a-token-for-decisions"
UNSEEN = "0" * 64
# How each case comes in, and what is decided.
STORY = {
    "npm-axios-posts-kubeconfig": ("upload", "approve"),
    "npm-hook-appends-crontab": ("upload", "deny"),
    "npm-hook-base64-to-shell": ("upload", None),
    "sdist-identity-in-host-lookup": ("front", "approve"),
    "wheel-pickle-of-download": ("front", None),
    "wheel-timezone-guard-with-timer": ("front", "deny"),
}


def archives(folder):
    return {case.name: record.pack(case, folder) for case in record.CASES if case.name in STORY}


def digest(archive):
    return hashlib.sha256(archive.read_bytes()).hexdigest()


def project_of(archive):
    return archive.name.split("-")[0].replace("_", "-")


def write_store(program, store, folder):
    packed = archives(folder / "archives")
    pages = {f"/files/{archive.name}": archive.read_bytes() for archive in packed.values()}
    for archive in packed.values():
        page = f"/simple/{project_of(archive)}/"
        pages[page] = pages.get(page, b"") + f'<a href="/files/{archive.name}#sha256={digest(archive)}">x</a>'.encode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(pages[self.path])

    (folder / "tokens").write_text(f"analyst {TOKEN}\n")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as index:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        flags = ["--store", store, "--token-file", "tokens"]
        flags += ["--pypi-upstream", f"http://127.0.0.1:{index.server_port}/simple"]
        with services.serve(program, folder, *flags) as service:

            def decide(sha256, action, reason):
                body, headers = json.dumps({"action": action, "reason": reason}), {"Authorization": f"Bearer {TOKEN}"}
                assert services.ask(f"{service.url}/v1/decisions/{sha256}", "PUT", body, headers).status == 200

            for name, (way, action) in STORY.items():
                archive = packed[name]
                if way == "upload":
                    assert services.ask(f"{service.url}/v1/scan", "POST", archive.read_bytes()).status == 200
                else:
                    assert services.ask(f"{service.url}/pypi/files/{project_of(archive)}/{archive.name}").status == 403
                if action:
                    decide(digest(archive), action, f"read {name}")
            decide(UNSEEN, "deny", "from a feed")
        index.shutdown()


def main(program):
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        write_store(program, Path(folder, "store.sqlite"), Path(folder))
        with closing(sqlite3.connect(Path(folder, "store.sqlite"))) as store:
            (version,) = store.execute("PRAGMA user_version").fetchone()
            (FOLDER / "sqlite.sql").write_text("\n".join([*store.iterdump(), f"PRAGMA user_version = {version};\n"]))
    with tempfile.TemporaryDirectory() as folder, services.postgres() as postgres:
        store = postgres.new_database()
        write_store(program, store, Path(folder))
        dump = postgres.run("pg_dump", "--inserts", "--no-owner", store).splitlines(keepends=True)
        (FOLDER / "postgresql.sql").write_text(
            "".join(line for line in dump if not line.startswith(("--", "\\", "\n")))
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
