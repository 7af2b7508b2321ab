"""Results are printed as Markdown, to go into docs/ unchanged."""

from collections.abc import Sequence


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(columns: Sequence[str]) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))
