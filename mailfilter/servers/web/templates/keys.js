// Keys press the control that names them in data-key, and the only cursor is the focus.
// Labels are sent in the background, in order. The pages work without this script.
const find = (selector, root = document) => root.querySelector(selector);
const rows = () => [...document.querySelectorAll(".decisions li")];
const currentRow = () => document.activeElement.closest(".decisions li");
// A label that follows another this soon was not given on the message that is now in sight.
const READING_MS = 400;

let sending = Promise.resolve();
let unsent = 0;
let lastLabelAt = -READING_MS;
const undoable = [];

function inTurn(work) {
  unsent += 1;
  sending = sending.then(work).catch((error) => complain(error.message)).finally(() => (unsent -= 1));
}

function complain(text) {
  const alert = Object.assign(document.createElement("button"), { className: "failure", role: "alert", textContent: text });
  alert.onclick = () => alert.remove();
  find("#receipts").prepend(alert);
}

async function load(url, fields) {
  const response = await fetch(url, fields && { method: "POST", body: fields });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const login = find("form[action='/login']", page);
  if (login) return load("/login", await logIn(login));
  if (!response.ok) throw new Error(find("[role=alert]", page)?.textContent ?? response.statusText);
  return { page, url: new URL(response.url) };
}

function logIn(form) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.append(form);
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.oncancel = () => reject(new Error("The login has ended."));
    form.onsubmit = (event) => (event.preventDefault(), resolve(new URLSearchParams(new FormData(form))));
  }).finally(() => (dialog.close(), dialog.remove()));
}

// Rows never move or leave, so that nothing else comes to lie under the pointer or the focus.
function show({ page, url }) {
  for (const part of document.querySelectorAll("[data-live]")) {
    part.replaceChildren(...(page.getElementById(part.id)?.childNodes ?? []));
  }
  if (find(".message")) {
    for (const name of ["done", "model", "was"]) url.searchParams.delete(name);
    if (url.pathname !== location.pathname) scrollTo(0, 0);
    return history.replaceState(null, "", url);
  }
  if (unsent > 1) return; // the page does not know of the later labels yet
  const queue = find("#uncertain .decisions");
  const waiting = find("[data-waiting]")?.dataset.waiting.split(" ");
  for (const row of rows()) {
    const fresh = page.getElementById(row.id);
    if (fresh) mark(row, find("[aria-pressed=true]", fresh)?.value);
    if (queue) row.classList.toggle("settled", !waiting.includes(row.id.slice(1)));
  }
  queue?.append(...[...page.querySelectorAll(".decisions li")].filter((row) => !document.getElementById(row.id)));
}

function mark(row, label) {
  for (const button of row?.querySelectorAll("[aria-pressed]") ?? []) button.ariaPressed = button.value === label;
}

function focusOn(row) {
  (row ? find(".subject", row) : find("#end")).focus({ preventScroll: true });
}

async function send(action, fields, row, subject) {
  try {
    show(await load(action, fields));
  } catch (error) {
    mark(row, null);
    throw new Error(`Your change to “${subject}” may not be stored. ${error.message}`);
  }
}

function label(form, button) {
  const row = form.closest(".decisions li");
  const fields = new URLSearchParams(new FormData(form, button));
  const subject = find(row ? ".subject" : "h1", row ?? document).textContent;
  const origin = location.pathname + location.search;
  if (row) {
    mark(row, button.value);
    focusOn(rows().slice(rows().indexOf(row) + 1).find((next) => !next.matches(".settled")));
  } else if (form.matches(".labelling")) {
    if (unsent || performance.now() < lastLabelAt + READING_MS) return;
    lastLabelAt = performance.now();
  } else if (unsent) return;
  inTurn(async () => {
    await send(form.action, fields, row, subject);
    undoable.push({ form: find(".receipt form"), origin, row, subject });
  });
}

function undo() {
  inTurn(async () => {
    const { form, origin, row, subject } = undoable.pop() ?? { form: find(".receipt form"), subject: "this mail" };
    if (!form) return;
    const fields = new URLSearchParams(new FormData(form));
    if (origin) fields.set("back", origin);
    mark(row, fields.get("label"));
    await send(form.action, fields, row, subject);
    if (row) focusOn(row), reveal();
  });
}

function reveal() {
  (currentRow() ?? document.activeElement).scrollIntoView({ block: "nearest" });
}

function step(by) {
  const all = rows();
  const firstInSight = all.find((row) => row.getBoundingClientRect().top >= 0 && !row.matches(".settled"));
  const at = document.activeElement.id === "end" ? all.length : all.indexOf(currentRow());
  const row = at < 0 ? firstInSight : all[at + by];
  if (row) focusOn(row), reveal();
}

function isInSight(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

document.addEventListener("submit", (event) => {
  if (!event.target.action.endsWith("/feedback")) return;
  event.preventDefault();
  event.target.closest(".receipt") ? undo() : label(event.target, event.submitter);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || find("dialog")) return;
  if (event.target.matches("input, select")) return event.key === "Escape" && event.target.blur();
  if (event.key === "j" || event.key === "k") return step(event.key === "j" ? 1 : -1);
  if (event.repeat) return;
  if (event.key === "u") return undo();
  const row = currentRow();
  const wanted = `[data-key="${CSS.escape(event.key)}"]`;
  const control = find(`${wanted}:not(.decisions *)`) ?? (row && find(wanted, row));
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.select();
  else if (event.key === "n") inTurn(async () => find(wanted) && show(await load(find(wanted).href)));
  else if (control.matches("a")) sending.then(() => control.click());
  else if (!row) control.click();
  else isInSight(row) && control.click(), reveal();
});

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

// Coming back from a message, or starting on the queue.
addEventListener("load", () => {
  const start = find(".decisions li:target") ?? find("#uncertain .decisions li");
  if (start) focusOn(start);
});
