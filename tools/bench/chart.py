"""A bar chart of speed-ups. It has no background, and its colours show on both white and black."""

from __future__ import annotations

from pathlib import Path

INK = "#7d8590"
COLOURS = ["#3987e5", "#d9731a", "#2da44e", "#a371f7"]
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 640, 120, 45, 52, 24
BAR, GAP = 11, 9


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 13) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def bar(x: float, y: float, length: float, series: int) -> str:
    colour = COLOURS[series % len(COLOURS)]
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def write_chart(path: Path, title: str, by_threads: dict[int, dict[str, float]]) -> None:
    """A bar for each model and thread count, and a line at a speed-up of 1."""
    models = list(next(iter(by_threads.values())))
    scale = (WIDTH - LEFT - RIGHT) / max(1, *(value for values in by_threads.values() for value in values.values()))
    group = BAR * len(by_threads) + GAP
    floor = TOP + group * len(models)
    tie = LEFT + scale
    shapes = [text(LEFT, 16, title), text(tie, floor + 14, "1: equal speed", "middle")]
    shapes += [text(LEFT - 8, TOP + group * (i + 0.5), model, "end") for i, model in enumerate(models)]
    for series, (threads, values) in enumerate(by_threads.items()):
        key = LEFT + 110 * series
        shapes += [bar(key, 28, 18, series), text(key + 24, 38, f"{threads} thread{'s' * (threads > 1)}")]
        for i, value in enumerate(values.values()):
            y = TOP + group * i + BAR * series
            label = text(max(LEFT + scale * value, tie) + 4, y + BAR - 2, f"{value:.2f}", size=11)
            shapes += [bar(LEFT, y, scale * value, series), label]
    shapes.append(f'<path d="M{tie:.1f} {TOP - 5}V{floor}" stroke="{INK}" stroke-width="1.5"/>')
    size = f'width="{WIDTH}" height="{floor + BOTTOM}" viewBox="0 0 {WIDTH} {floor + BOTTOM}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="{INK}">'
    path.write_text("\n".join([opening, *shapes, "</svg>\n"]))
