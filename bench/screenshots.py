"""Remakes docs/images/report.png and docs/images/terminal.png from the corpus."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from ansi2html import Ansi2HTMLConverter
from selenium.webdriver import Chrome

from bench import browser, txtar

IMAGES = txtar.CORPUS.parent / "docs/images"
TERMINAL_STYLE = """
pre { display: inline-block; margin: 0; padding: 16px 20px; background: #16181d; color: #d8dbe0;
      font: 14px/1.25 "DejaVu Sans Mono", monospace; }
[style*="lighter"] { color: #8b919c; }
"""


def terminal_page(binary: Path, folder: Path, archive: Path) -> Path:
    # `script` gives the program a terminal, and so its colours.
    command = f"{binary.name} scan {archive.name}"
    environment = {"PATH": f"{binary.parent}:{os.defpath}", "TERM": "xterm", "HOME": str(folder)}
    done = subprocess.run(
        ["script", "--quiet", "--command", f"{command} 2>/dev/null", os.devnull],
        cwd=archive.parent,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    text = Ansi2HTMLConverter(inline=True, scheme="dracula").convert(f"$ {command}\n{done.stdout}", full=False)
    page = folder / "terminal.html"
    page.write_text(f'<meta charset="utf-8"><style>{TERMINAL_STYLE}</style><pre>{text}</pre>')
    return page


def report_page(binary: Path, folder: Path, archives: list[Path]) -> Path:
    page = folder / "report.html"
    targets = [archive.relative_to(folder) for archive in archives]
    subprocess.run([binary, "scan", "--no-cache", "-f", "html", "-o", page, *targets], cwd=folder, check=False)
    return page


def open_page(chromium: Chrome, page: Path, width: int, height: int) -> None:
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    chromium.get(page.as_uri())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--case", default="npm-memory-and-uptime-guard", help="the case that both show")
    args = parser.parse_args()
    binary = args.pkgward.resolve()
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, browser.start() as chromium:
        folder = Path(scratch)
        archives = txtar.pack(txtar.read_folder(txtar.CORPUS), folder)
        open_page(chromium, report_page(binary, folder, archives), 1280, 760)
        chromium.execute_script("go(packages.find((pkg) => pkg.input.includes(arguments[0])))", args.case)
        chromium.save_screenshot(IMAGES / "report.png")
        shown = next(archive for archive in archives if args.case in str(archive))
        open_page(chromium, terminal_page(binary, folder, shown), 1280, 1600)
        chromium.find_element("tag name", "pre").screenshot(str(IMAGES / "terminal.png"))


if __name__ == "__main__":
    main()
