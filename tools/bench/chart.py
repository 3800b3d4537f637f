"""Draw docs/performance.svg from the first table of docs/performance.md."""

import math
import re

from harness import ROOT

PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/performance.svg"
LEFT, TOP, DECADE, ROW, WIDTH = 100, 36, 220, 22, 660
# Readable on a light page and on a dark one.
INK, BAR = "#7d8590", "#2f81f7"


def ratios(page: str) -> list[tuple[str, str]]:
    table = re.findall(r"(?m)(?:^\|.*\n)+", page)[0]
    heading, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [(row[0], row[heading.index("Ratio")]) for row in rows]


def draw(page: str) -> str:
    rows = ratios(page)
    bottom = TOP + ROW * len(rows)
    parts = [f'<text x="{LEFT}" y="18">kube-apiserver and etcd need this many times what wherry needs</text>']
    for power in range(3):
        x = LEFT + power * DECADE
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{INK}" stroke-opacity=".4"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{10**power}×</text>')
    for number, (name, ratio) in enumerate(rows):
        y, length = TOP + number * ROW, round(DECADE * math.log10(float(ratio)))
        parts.append(f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 5}" fill="{BAR}"/>')
        parts.append(f'<text x="{LEFT + length + 6}" y="{y + 13}">{ratio}×</text>')
    size, style = f'width="{WIDTH}" height="{bottom + 24}"', f'font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(draw(PAGE.read_text()))
