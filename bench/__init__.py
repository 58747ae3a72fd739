"""Measures Drover against what it replaces, as ratios within one run. See docs/performance.md."""
