"""Times the HTML report of 5,000 packages in headless Chromium. They are the corpus's cases, repeated."""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import browser, txtar

PACKAGES = 5000
LIMIT_MILLISECONDS = 2000
RUNS = 5
# Each ends after the frame that shows its result.
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() - started)));"
LOAD = f"const started = 0; {AFTER_PAINT}"
SEARCH = f"""
const started = performance.now();
const box = document.getElementById("search");
box.value = "exfiltration";
box.dispatchEvent(new Event("input"));
{AFTER_PAINT}"""


def write_page(binary: Path, folder: Path) -> Path:
    archives = txtar.pack(txtar.read_folder(txtar.CORPUS), folder)
    targets = "".join(f"{path}\n" for path in itertools.islice(itertools.cycle(archives), PACKAGES))
    page = folder / "report.html"
    command = [
        str(binary),
        "scan",
        "--format=html",
        f"--output={page}",
        "--fail-on=never",
        "--no-cache",
        "--files-from=-",
    ]
    subprocess.run(command, input=targets, text=True, check=True)
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    args = parser.parse_args()
    loads, searches = [], []
    with tempfile.TemporaryDirectory() as folder:
        page = write_page(args.pkgward, Path(folder))
        with browser.start() as chromium:
            for _ in range(RUNS):
                chromium.get("about:blank")
                chromium.get(page.as_uri())
                loads.append(chromium.execute_async_script(LOAD))
                if chromium.find_element("id", "count").text != f"{PACKAGES:,} packages":
                    sys.exit("the page does not list every package")
                searches.append(chromium.execute_async_script(SEARCH))
        print(f"{PACKAGES} packages, {page.stat().st_size / 1e6:.1f} MB; medians of {RUNS} runs")
    print(
        f"usable after {statistics.median(loads):.0f} ms; the first search takes {statistics.median(searches):.0f} ms"
    )
    sys.exit(statistics.median(loads) > LIMIT_MILLISECONDS)


if __name__ == "__main__":
    main()
