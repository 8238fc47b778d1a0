// How the person has felt over the conversation: pleasant above the line, painful below.
import { $, el, svg } from "./dom.js";

const [HEIGHT, MARGIN, LABEL_WIDTH] = [104, 58, 96];

export function drawTrajectory(turns, valences) {
  const figure = $("#trajectory");
  figure.hidden = turns.length < 2;
  if (figure.hidden) return;
  const width = figure.clientWidth;
  const shown = turns.slice(-Math.floor(width / 14));
  const step = (width - 2 * MARGIN) / (shown.length - 1);
  const points = shown.map(({ perception: { primary, intensity } }, at) => ({
    primary,
    x: MARGIN + at * step,
    y: HEIGHT / 2 - (valences[primary] * intensity * (HEIGHT / 2 - 18)) / 5,
    named: (shown.length - 1 - at) % Math.ceil(LABEL_WIDTH / step) === 0,
  }));
  const label = `Your feelings, in order: ${points.map((point) => point.primary).join(", ")}`;
  figure.replaceChildren(
    el("figcaption", {}, "How you have felt"),
    svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
      svg("line", { x1: 12, x2: width - 12, y1: HEIGHT / 2, y2: HEIGHT / 2 }),
      svg("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") }),
      points.map(({ primary, x, y, named }) => [
        svg("circle", { cx: x, cy: y, r: 4.5 }, svg("title", {}, primary)),
        named && svg("text", { x, y: y + (y > HEIGHT / 2 ? 17 : -10) }, primary),
      ])));
}
