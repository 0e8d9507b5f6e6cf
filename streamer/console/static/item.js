// The event under review: its facts, picture, neighbours and sound.

import { ask, askJson, byId, make, spoken, toast, utc } from "./page.js";
import { Plot, imageOf } from "./plot.js";

const AROUND_S = 900;
const SETTLE_MS = 60; // a held key passes events faster than they can be drawn
const [canvas, player, playhead] = ["picture", "player", "playhead"].map(byId);
let shown;
let redraw = () => {};

export const isSample = (item) => item.species === null;
export const nameOf = (item) =>
  isSample(item) && item.verdict !== "confirmed" ? "undetected audio" : spoken(item.name);
export const whenOf = (item) => item.origin === "undated"
  ? `${item.start.toFixed(1)} s into ${item.file.split("/").at(-1)}`
  : `${utc(item.start).replace("T", " ")} · ${item.source}`;

export async function showItem(item) {
  shown = item;
  player.pause();
  byId("item").hidden = !item;
  if (!item) return;
  showFacts(item);
  redraw = () => (canvas.width = canvas.clientWidth);
  redraw();
  byId("no-clip").hidden = true;
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  if (shown !== item) return;
  askJson("item", { id: item.id }).then((fresh) => shown === item && showNeighbours(fresh), () => {});
  try {
    const picture = await askJson("picture", { id: item.id });
    if (shown !== item) return;
    const image = imageOf(picture);
    (redraw = () => drawPicture(item, picture, image))();
  } catch (error) {
    if (shown === item) Object.assign(byId("no-clip"), { textContent: error.message, hidden: false });
  }
}

export async function play(speed) {
  const item = shown;
  if (!player.paused && player.dataset.speed === String(speed)) return player.pause();
  try {
    const sound = await (await ask("sound", { id: item.id, speed })).blob();
    if (shown !== item) return;
    URL.revokeObjectURL(player.src);
    player.src = URL.createObjectURL(sound);
    player.dataset.speed = speed;
    await player.play();
  } catch (error) {
    if (error.name !== "AbortError") toast(error.message, "down");
  }
}

function showFacts(item) {
  const facts = isSample(item) ? [] : [
    `score ${item.score.toFixed(2)}`,
    `${Math.round(item.low_hz)} to ${Math.round(item.high_hz)} Hz`,
    item.name !== item.species && `detected as ${spoken(item.species)}`,
    item.origin === "replay" && "replay",
  ];
  byId("item-name").textContent = nameOf(item);
  byId("item-facts").textContent = [whenOf(item), ...facts].filter(Boolean).join(" · ");
  Object.assign(byId("item-verdict"), { textContent: item.verdict, className: `badge ${item.verdict}` });
  if (document.activeElement !== byId("note")) byId("note").value = item.note ?? "";
  const [yes, no] = document.querySelectorAll(".verdicts span");
  [yes.textContent, no.textContent] = isSample(item) ? ["Missed call", "No call"] : ["Confirm", "Reject"];
}

function drawPicture(item, picture, image) {
  const plot = new Plot(canvas, picture, 20);
  plot.image(image, picture.start, picture.start + picture.seconds);
  if (!isSample(item)) plot.box(item);
  plot.frequencies();
  const every = Math.ceil((50 * picture.seconds) / plot.width);
  for (let s = 0; s < picture.seconds; s += every) {
    plot.text(`${s} s`, plot.x(picture.start + s) + 2, plot.height + 14);
  }
}

function showNeighbours(item) {
  const marks = item.neighbours.map(({ id, start, verdict }) => {
    const mark = make("i", { className: id === item.id ? "here" : verdict, title: `${utc(start)} ${verdict}` });
    mark.style.left = `${50 + (50 * (start - item.start)) / AROUND_S}%`;
    return mark;
  });
  byId("around").replaceChildren(...marks);
}

function followSound() {
  playhead.hidden = player.paused;
  playhead.style.left = `${(100 * player.currentTime) / player.duration}%`;
  if (!player.paused) requestAnimationFrame(followSound);
}

player.onplay = followSound;
addEventListener("resize", () => redraw());
