"""The speed-ups as a bar chart."""

from html import escape

from bench.figure import Figure

LABELS, BARS, ROW, TOP = 330, 330, 34, 44


def draw(figures: list[Figure]) -> str:
    scale = BARS / max((figure.speed_up or 1 for figure in figures), default=1)
    width, height = LABELS + BARS + 60, TOP + ROW * len(figures) + 6
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        '<text x="12" y="24" font-weight="bold">Times faster than what Drover replaces</text>',
    ]
    for row, figure in enumerate(figures):
        top, ratio = TOP + row * ROW, figure.speed_up or 1
        parts += [
            f'<text x="{LABELS - 10}" y="{top + 16}" text-anchor="end">{escape(figure.work.replace("`", ""))}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{ratio * scale:.0f}" height="22" fill="#2b6cb0"/>',
            f'<text x="{LABELS + ratio * scale + 6:.0f}" y="{top + 16}">{ratio:.1f}x</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
