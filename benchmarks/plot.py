"""Draws a report: a line for each workload, with a mark for each platform."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

STYLES = [("#c2571a", "o"), ("#2a6fb0", "s"), ("#5c8a3a", "^"), ("#7a5195", "D"), ("#555555", "v")]


def _speeds(row, has_peers):
    """Against the fastest peer where there are peers; otherwise the time in milliseconds."""
    if not has_peers:
        return [value and value * 1e3 for value in row.values]
    best = min(filter(None, row.values[1:]), default=None)
    return [value and best and best / value for value in row.values]


def draw(report, sections, path):
    has_peers = len(report.labels) > 1
    groups = {name: rows for name in sections if (rows := report.section(name))}
    heights = [len(rows) + 1 for rows in groups.values()]
    figure = Figure(figsize=(8, 1.4 + 0.2 * sum(heights) + 0.2 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, (name, rows) in zip(panels, groups.items(), strict=True):
        rows.sort(key=lambda row: _speeds(row, has_peers)[0] or 0)
        by_platform = list(zip(*(_speeds(row, has_peers) for row in rows), strict=True))
        for index, (label, speeds) in enumerate(zip(report.labels, by_platform, strict=True)):
            colour, marker = STYLES[index % len(STYLES)]
            points = [speed or float("nan") for speed in speeds]
            panel.plot(points, range(len(rows)), marker, color=colour, label=label, markersize=5, zorder=9 - index)
        for place, speed in enumerate(by_platform[0]):
            panel.text(
                1.01, place, f"{speed:.2f}" if speed else "none", transform=panel.get_yaxis_transform(), va="center"
            )
        if has_peers:
            panel.axvline(1, color="#888888", linewidth=0.8)
        panel.set(xscale="log", ylim=(-0.8, len(rows) - 0.2), yticks=range(len(rows)))
        panel.set_yticklabels([row.label for row in rows])
        panel.set_title(name.replace("_", " "), loc="left", fontsize=10, fontweight="bold")
        panel.grid(color="#e6e6e6")
        panel.spines[["top", "right"]].set_visible(False)
    axis = panels[-1].xaxis
    axis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    panels[-1].set_xlabel("speed against the fastest peer (more is better)" if has_peers else "ms (less is better)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("\n".join(report.descriptions), fontsize=7, color="#555555", parse_math=False)
    figure.savefig(path, dpi=110)
