// What every view needs. Text reaches the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);
export const fields = (form) => Object.fromEntries(new FormData(form));
export const spoken = (name) => name.replaceAll("_", " ");
export const utc = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19);
export const unix = (text) => Date.parse(text) / 1000;

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Two lines of two cells, for a list of calls. */
export function cells(name, score, when, state) {
  const [large, small] = [(text) => make("span", {}, text), (text) => make("small", {}, text)];
  return [large(name), large(score), small(when), small(state)];
}

export async function ask(path, values = {}, method = "GET", signal = null) {
  const post = { body: JSON.stringify(values), headers: { "Content-Type": "application/json" } };
  const request = method === "POST"
    ? fetch(`api/${path}`, { method, ...post })
    : fetch(`api/${path}?${new URLSearchParams(values)}`, { method, signal });
  const response = await request.catch(() => {
    throw new Error("The console does not answer. Is whale-stream console running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const askJson = async (...request) => (await ask(...request)).json();

export function notice(element, text, tone = "") {
  Object.assign(element, { textContent: text, hidden: !text, className: `notice ${tone}` });
}

let toastTimer;
export function toast(text, tone = "") {
  Object.assign(byId("toast"), { textContent: text, hidden: false, className: tone });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), tone === "down" ? 8000 : 2500);
}

/** Fill a form's hydrophones and species from the record, keeping what was chosen. */
export async function offerChoices(form) {
  const record = await askJson("record");
  const offer = (select, names, shown) => {
    const option = (name) => new Option(name ? shown(name) : "all", name, false, name === select.value);
    select.replaceChildren(...["", ...names].map(option));
  };
  offer(form.elements.source, record.sources, String);
  offer(form.elements.species, record.species, spoken);
  return record;
}
