"""Draws the manual's chart: each workload's four steps together, on a logarithmic scale."""

from math import log10

COLOURS = {"Heat": "#8a8f98", "SQLite": "#e8590c", "PostgreSQL": "#1c7ed6"}
LEFT, DECADE, BAR, SHORTEST = 80, 110, 18, 0.01


def _x(seconds):
    return LEFT + DECADE * log10(max(seconds / SHORTEST, 1))


def chart(results):
    shapes, y = [], 36
    for workload in results["Heat"]:
        shapes.append(f'<text x="8" y="{y + 1.7 * BAR}" font-weight="bold">{workload}</text>')
        for engine, colour in COLOURS.items():
            seconds = results[engine][workload]["total"]
            label, end = "Heat" if engine == "Heat" else f"hotplate, {engine}", _x(seconds)
            size = f'width="{end - LEFT:.0f}" height="{BAR - 3}"'
            shapes.append(f'<rect x="{LEFT}" y="{y}" {size} fill="{colour}"/>')
            shapes.append(f'<text x="{end + 6:.0f}" y="{y + 12}">{seconds:.3g} s: {label}</text>')
            y += BAR
        y += BAR // 2
    title = "Create, unchanged update, read and delete, in wall seconds (logarithmic)"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {y}" role="img"'
            ' font-family="sans-serif" font-size="12" fill="#222">',
            f'<title>{title}</title><rect width="720" height="{y}" fill="#fff"/>',
            f'<text x="{LEFT}" y="20" font-size="14">{title}</text>',
            *shapes,
            "</svg>\n",
        ]
    )
