import { isSample, nameOf, play, showItem, whenOf } from "./item.js";
import { askJson, byId, cells, fields, make, notice, offerChoices, spoken, toast, utc } from "./page.js";

const [filters, spanDialog] = ["filters", "span"].map(byId);
const spanForm = spanDialog.querySelector("form");
const given = []; // verdicts that can be undone, oldest first
let items = [];
let species = [];
let place = 0;
let hasMore = false;
let work = Promise.resolve();

/** Keys can come faster than answers, and each must meet the event that the last one left. */
function inTurn(job) {
  work = work.then(job).catch((error) => toast(error.message, "down"));
}

const KEYS = {
  c: () => judge("confirmed"),
  r: () => judge("rejected"),
  u: () => judge("unsure"),
  z: undo,
  s: openSpan,
  n: () => byId("note").focus(),
  j: () => go(place + 1),
  k: () => go(place - 1),
  arrowdown: () => go(place + 1),
  arrowup: () => go(place - 1),
  " ": () => void play(1),
  f: () => void play(4),
};

export function openReview(id) {
  inTurn(async () => {
    try {
      ({ species } = await offerChoices(filters));
    } catch (error) {
      return notice(byId("review-notice"), error.message, "unsure");
    }
    const buttons = species.map((name, i) =>
      make("button", { onclick: () => inTurn(() => judge("confirmed", name)) },
        i < 9 ? make("kbd", {}, i + 1) : "", ` ${spoken(name)}`));
    byId("names").replaceChildren(...buttons);
    await reload(id);
  });
}

async function reload(firstId) {
  items = [];
  await extend();
  if (firstId && !items.some(({ id }) => id === firstId)) {
    items.unshift(await askJson("item", { id: firstId }));
  }
  await go(items.findIndex(({ id }) => id === firstId));
}

async function extend() {
  const page = await askJson("items", { ...fields(filters), after: items.at(-1)?.id ?? "" });
  byId("count").textContent = `${(items.length + page.count).toLocaleString()}${page.counted_all ? "" : "+"} listed`;
  items.push(...page.items.filter(({ id }) => !items.some((item) => item.id === id)));
  hasMore = page.count > page.items.length;
}

async function go(wanted) {
  if (wanted >= items.length - 1 && hasMore) await extend();
  place = Math.max(0, Math.min(wanted, items.length - 1));
  notice(byId("review-notice"), items.length ? "" : "Nothing to review here.");
  showList();
  showItem(items[place]);
}

function showList() {
  const rows = items.map((item, i) => {
    const score = isSample(item) ? "" : item.score.toFixed(2);
    const verdict = item.verdict === "unreviewed" ? "" : item.verdict;
    const properties = { className: item.verdict, ariaCurrent: i === place || null, onclick: () => inTurn(() => go(i)) };
    return make("li", {}, make("button", properties, ...cells(nameOf(item), score, whenOf(item), verdict)));
  });
  const list = byId("items");
  list.replaceChildren(...rows);
  if (rows.length) list.scrollTop = rows[place].offsetTop - rows[0].offsetTop - list.clientHeight / 3;
  byId("more").hidden = !hasMore;
  byId("undo").disabled = !given.length;
}

async function judge(verdict, name) {
  const item = items[place];
  name ??= verdict !== "rejected" && item.name !== item.species ? item.name : "";
  const { time } = await askJson("verdicts", { id: item.id, verdict, species: name, note: byId("note").value }, "POST");
  given.push({ time, id: item.id });
  items[place] = await askJson("item", { id: item.id });
  toast(`${nameOf(items[place])}: ${verdict}`, verdict);
  await go(place + 1);
}

async function undo() {
  if (!given.length) return;
  const { time, id } = given.at(-1);
  const { count } = await askJson("verdicts", { time }, "DELETE");
  given.pop();
  toast(`Took back ${count.toLocaleString()} verdict${count === 1 ? "" : "s"}.`);
  const listed = items.findIndex((item) => item.id === id);
  if (listed < 0) return reload(id);
  items[listed] = await askJson("item", { id });
  await go(listed);
}

const span = () => ({ source: byId("span-source").textContent, ...fields(spanForm) });

async function openSpan() {
  const { source, start, end } = items[place];
  byId("span-source").textContent = source;
  spanForm.elements.start.value = utc(start - 300);
  spanForm.elements.end.value = utc(end + 300);
  spanDialog.returnValue = "";
  await countSpan();
  spanDialog.showModal();
}

async function countSpan() {
  byId("span-count").textContent = await askJson("span", span()).then(
    ({ count }) => `It holds ${count.toLocaleString()} unreviewed event${count === 1 ? "" : "s"}.`,
    (error) => error.message,
  );
}

async function rejectSpan() {
  const { time, count } = await askJson("span", span(), "POST");
  given.push({ time });
  toast(`Rejected ${count.toLocaleString()}.`, "rejected");
  await reload();
}

function press(key) {
  const action = KEYS[key] ?? (species[key - 1] && (() => judge("confirmed", species[key - 1])));
  if (action) inTurn(() => (items.length || key === "z") && action());
  return Boolean(action);
}

addEventListener("keydown", (event) => {
  if (byId("review").hidden || spanDialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select")) {
    if (["enter", "escape"].includes(key)) event.target.blur();
  } else if (event.repeat && !/^(j|k|arrow.+)$/.test(key)) {
    if (key in KEYS) event.preventDefault(); // a key that is held must not judge a whole page
  } else if (press(key)) {
    event.preventDefault();
  }
});
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
filters.onchange = (event) => {
  if (event.target.matches("select")) event.target.blur();
  inTurn(() => reload());
};
byId("more").onclick = () => inTurn(() => extend().then(showList));
spanForm.onchange = countSpan;
spanDialog.onclose = () => spanDialog.returnValue === "reject" && inTurn(rejectSpan);
