"""Mood over some weeks, as a picture and the place of each day in it."""

import io
from collections.abc import Sequence
from datetime import date, timedelta

from mosaic.memory.views import Mood

HEIGHT = 200
_LEFT, _RIGHT, _BOTTOM, _TOP = 52, 20, 28, 8
_DAYS_A_TICK, _TICK_WIDTH = 7, 60
_COLOURS = {False: ("#566467", "#d8d3c6"), True: ("#a6b3b4", "#465255")}  # text and rules


def draw(
    moods: Sequence[Mood], since: date, until: date, width: int, *, dark: bool
) -> tuple[str, list[tuple[float, float]]]:
    """The SVG, and each mood's place in it, as shares of its size from the top left."""
    from matplotlib.figure import Figure  # it takes half a second

    ink, rule = _COLOURS[dark]
    across, up = width - _LEFT - _RIGHT, HEIGHT - _BOTTOM - _TOP
    figure = Figure((width / 72, HEIGHT / 72), dpi=72)
    axes = figure.add_axes((_LEFT / width, _BOTTOM / HEIGHT, across / width, up / HEIGHT))
    points = [((date.fromisoformat(m["day"]) - since).days, m["wellbeing"]) for m in moods]
    days = (until - since).days
    step = _DAYS_A_TICK * (1 + days * _TICK_WIDTH // (across * _DAYS_A_TICK))
    ticks = {at: since + timedelta(at) for at in range(days, -1, -step)}
    axes.set(xlim=(-0.8, days + 0.8), ylim=(-1.1, 1.1), frame_on=False)
    axes.set_xticks([*ticks], [f"{day.day} {day:%b}" for day in ticks.values()])
    axes.set_yticks([-0.8, 0, 0.8], ["Low", "Even", "Good"])
    axes.tick_params(length=0, pad=8, colors=ink, labelsize=12)
    axes.axhline(0, color=rule, linewidth=1)
    axes.plot(*zip(*points, strict=True), color=ink, linewidth=1, alpha=0.6)
    picture = io.StringIO()
    figure.savefig(picture, format="svg", transparent=True)
    places = [axes.transData.transform(point) for point in points]
    return picture.getvalue(), [(x / width, 1 - y / HEIGHT) for x, y in places]
