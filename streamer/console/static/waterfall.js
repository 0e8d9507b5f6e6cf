// One hydrophone's last half minute.

import { make, spoken, unix, utc } from "./page.js";
import { ACCENT, Plot, imageOf } from "./plot.js";

const SHOWN_S = 30;
const COLUMN_S = 0.0096;
const SCORES_PX = 48;

export class Waterfall {
  #frames = [];
  #scores = [];
  #badge = make("span", { className: "badge" });
  #facts = make("span", { className: "facts" });
  #canvas = make("canvas", { role: "img", ariaLabel: "Adaptive SWT, with the whale score below" });

  constructor(source) {
    const heading = make("div", { className: "heading" }, make("h2", {}, source), this.#badge, this.#facts);
    this.element = make("article", {}, heading, this.#canvas);
  }

  add(message) {
    const start = unix(message.start);
    const [list, end] = message.kind === "score"
      ? [this.#scores, unix(message.end)]
      : [this.#frames, start + message.shape[0] * COLUMN_S];
    list.push({ ...message, start, end, image: message.data && imageOf(message) });
    while (Math.abs(end - list[0].end) > SHOWN_S + 1) list.shift();
  }

  draw(status, calls) {
    const [frame, score] = [this.#frames.at(-1), this.#scores.at(-1)];
    this.element.className = `card ${status.state}`;
    this.#badge.textContent = status.state === "up" ? "listening" : status.state;
    this.#facts.textContent = [
      status.simulated ? "simulated" : status.replay && "replay",
      score && `whale ${score.scores.whale.toFixed(2)} at ${utc(score.end).slice(11)}`,
      status.lost_s > 0 && `${status.lost_s.toFixed(1)} s lost`,
    ].filter(Boolean).join(" · ");
    if (!frame) return;

    const plot = new Plot(this.#canvas, { ...frame, start: frame.end - SHOWN_S, seconds: SHOWN_S }, SCORES_PX);
    for (const each of this.#frames) plot.image(each.image, each.start, each.end);
    for (const call of calls.filter((each) => each.end || frame.end - unix(each.start) < 2 * SHOWN_S)) {
      const times = { start: unix(call.start), end: call.end ? unix(call.end) : frame.end };
      plot.box({ ...call, ...times }, spoken(call.species));
    }
    plot.frequencies();
    this.#drawScores(plot);
  }

  #drawScores(plot) {
    plot.pen.fillStyle = `${ACCENT}66`;
    for (const { start, end, scores } of this.#scores) {
      const [middle, height] = [(start + end) / 2, 1 + scores.whale * (SCORES_PX - 6)];
      const left = plot.x(middle - 0.27);
      plot.pen.fillRect(left, plot.height + SCORES_PX - height, plot.x(middle + 0.27) - left, height);
    }
    plot.text(`whale score, last ${SHOWN_S} s`, 6, plot.height + 16);
  }
}
