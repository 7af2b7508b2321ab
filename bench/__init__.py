"""Accuracy and speed measurements. Run each from the repository's root, as `python3 -m bench.NAME`."""
