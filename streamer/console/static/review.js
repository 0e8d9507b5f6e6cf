import { isSample, nameOf, play, showItem, whenOf } from "./item.js";
import { askJson, byId, cells, fields, make, notice, offerChoices, spoken, toast, utc } from "./page.js";

const [filters, spanDialog] = ["filters", "span"].map(byId);
const spanForm = spanDialog.querySelector("form");
const given = JSON.parse(sessionStorage.given ?? "[]"); // verdicts that can be undone
let items = [];
let species = [];
let place = 0;
let hasMore = false;
let work = Promise.resolve();
let upsets = 0;

/** Keys can come faster than answers, and each must meet the event that the last one left. */
function inTurn(job) {
  work = work.then(job).catch((error) => {
    upsets++;
    toast(error.message, "down");
  });
}

/** A key that was pressed before a fault or a new list was meant for another event. */
function onThisEvent(job) {
  const seen = upsets;
  inTurn(() => seen === upsets && job());
}

const KEYS = {
  c: () => judge("confirmed"),
  r: () => judge("rejected"),
  u: () => judge("unsure"),
  z: undo,
  s: openSpan,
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
      make("button", { onclick: () => onThisEvent(() => judge("confirmed", name)) },
        i < 9 ? make("kbd", {}, i + 1) : "", ` ${spoken(name)}`));
    byId("names").replaceChildren(...buttons);
    await reload(id);
  });
}

async function reload(firstId) {
  items = [];
  try {
    await extend();
    if (firstId && !items.some(({ id }) => id === firstId)) {
      items.unshift(await askJson("item", { id: firstId }));
    }
  } finally {
    upsets++;
    show(items.findIndex(({ id }) => id === firstId));
  }
}

async function extend() {
  const page = await askJson("items", { ...fields(filters), after: items.at(-1)?.id ?? "" });
  byId("count").textContent = `${(items.length + page.count).toLocaleString()}${page.counted_all ? "" : "+"} listed`;
  items.push(...page.items.filter(({ id }) => !items.some((item) => item.id === id)));
  hasMore = page.count > page.items.length;
}

async function go(wanted) {
  if (wanted >= items.length - 1 && hasMore) await extend();
  show(wanted);
}

function show(wanted) {
  place = Math.max(0, Math.min(wanted, items.length - 1));
  notice(byId("review-notice"), items.length ? "" : "Nothing to review here.");
  showList();
  showItem(items[place]);
}

function showList() {
  const rows = items.map((item, i) => {
    const score = isSample(item) ? "" : item.score.toFixed(2);
    const verdict = item.verdict === "unreviewed" ? "" : item.verdict;
    const properties = { className: item.verdict, ariaCurrent: i === place || null, onclick: () => onThisEvent(() => go(i)) };
    return make("li", {}, make("button", properties, ...cells(nameOf(item), score, whenOf(item), verdict)));
  });
  const list = byId("items");
  list.replaceChildren(...rows);
  if (rows.length) list.scrollTop = rows[place].offsetTop - rows[0].offsetTop - list.clientHeight / 3;
  byId("more").hidden = !hasMore;
  byId("undo").disabled = !given.length;
  sessionStorage.given = JSON.stringify(given.slice(-500));
}

/** The name is stored too, since the detector may still change that of an open event. */
async function store(verdict, name = verdict === "rejected" ? "" : items[place].name) {
  const { id, note } = items[place];
  const { time } = await askJson("verdicts", { id, verdict, species: name, note: note ?? "" }, "POST");
  given.push({ time, id });
  items[place] = await askJson("item", { id });
}

async function judge(verdict, name) {
  await store(verdict, name);
  toast(`${nameOf(items[place])}: ${verdict}`, verdict);
  await go(place + 1);
}

async function keepNote(text) {
  items[place].note = text;
  if (items[place].verdict === "unreviewed") return toast("The note is stored once you give a verdict.");
  await store(items[place].verdict);
  toast("The note is stored.");
  show(place);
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

function span() {
  const { source, origin, file_id } = items[place];
  const within = { source, species: fields(filters).species, file_id: origin === "undated" ? file_id : "" };
  return { ...within, ...fields(spanForm) };
}

async function openSpan() {
  const { source, start, end } = items[place];
  byId("span-source").textContent = [source, spoken(span().species)].filter(Boolean).join(", ");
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
  if (key === "n") byId("note").focus();
  if (action) onThisEvent(() => (items.length || key === "z") && action());
  return Boolean(action) || key === "n";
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
byId("note").onchange = ({ target: { value } }) => onThisEvent(() => keepNote(value));
spanForm.onchange = countSpan;
spanForm.onkeydown = (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault(); // show how many it holds first
  spanForm.querySelector("button").focus();
};
spanDialog.onclose = () => spanDialog.returnValue === "reject" && inTurn(rejectSpan);
