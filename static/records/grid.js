// The entry grid. It computes nothing itself: each result comes from the function that will store it.
import { codeKey, placeBlock } from "./paste.js";

const source = document.getElementById("grid");
const grid = source ? JSON.parse(source.textContent) : null;
const $ = (selector) => document.querySelector(selector);
const say = (key, values = {}) => grid.texts[key].replace(/%\((\w+)\)s/g, (_, name) => values[name]);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function post(url, body) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": $("#save [name=csrfmiddlewaretoken]").value };
  let response, answer;
  try {
    response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new Error(say("offline"));
  }
  if (response.ok) return answer;
  throw new Error(answer.detail ?? Object.values(Object.values(answer)[0]).flat().join(" "));
}

function notify(text = "", done = false) {
  Object.assign($("#notice"), { textContent: text, className: done ? "done" : "" });
}

class Row {
  /** The server's answer for what the cells now hold; null while it is awaited. */
  assessment = null;
  confirmed = false;

  constructor(stored, index) {
    Object.assign(this, { stored, index, code: stored.code, revision: stored.revision ?? "" });
    this.inputs = grid.columns.map((column, position) => {
      const input = element("input", { autocomplete: "off", ariaLabel: `${stored.code} ${column.label}` });
      if (column.choices?.length) input.setAttribute("list", `choices-${column.key}`);
      else if (column.unit) input.inputMode = "decimal";
      return Object.assign(input, { row: this, position, value: this.original(column.key), before: this.original(column.key) });
    });
    this.outputs = grid.properties.flatMap(({ key, corrected }) =>
      (corrected ? ["value", "value_at_12"] : ["value"]).map((part) => ({ key, part, cell: element("td") })),
    );
    this.status = element("td", { className: "computed status" });
    const name = element("a", { href: stored.url, tabIndex: -1 }, stored.code);
    const cells = this.inputs.map((input) => element("td", {}, input));
    const head = element("th", { scope: "row" }, name, ` ${stored.state_code}`);
    this.element = element("tr", {}, head, ...cells, ...this.outputs.map(({ cell }) => cell), this.status);
  }

  original(key) {
    return (this.stored.cells ?? this.stored.suggested)[key] ?? "";
  }

  get cells() {
    return Object.fromEntries(grid.columns.map(({ key }, position) => [key, this.inputs[position].value.trim()]));
  }

  get isEdited() {
    return Object.entries(this.cells).some(([key, text]) => text !== this.original(key));
  }

  /** A row that a load curve has filled in is saved without being touched. */
  get isPending() {
    return this.isEdited || Boolean(this.stored.from_curve);
  }

  get isReady() {
    const { assessment } = this;
    if (!this.isPending || !assessment || assessment.outcome === "unchanged") return false;
    return !Object.keys(assessment.problems).length && (this.confirmed || !assessment.queries.length);
  }

  get entry() {
    const { invalid_reason, notes, ...measurements } = this.cells;
    for (const control of document.querySelectorAll("[data-for-all]")) measurements[control.dataset.forAll] ||= control.value;
    const { specimen, state, method = grid.method, tested_on = $("#tested-on").value || null } = this.stored;
    const { revision, confirmed } = this;
    return { specimen, state, method, measurements, invalid_reason, notes, tested_on, revision, confirmed };
  }

  get draftKey() {
    return `${grid.drafts}/${this.stored.state}/${this.code}`;
  }

  keepDraft() {
    if (this.isEdited) localStorage.setItem(this.draftKey, JSON.stringify({ cells: this.cells, revision: this.revision }));
    else localStorage.removeItem(this.draftKey);
  }

  /** A draft keeps the revision that it began from, so it cannot overwrite what a colleague has stored since. */
  restoreDraft() {
    const draft = JSON.parse(localStorage.getItem(this.draftKey));
    if (!draft) return;
    grid.columns.forEach(({ key }, position) => (this.inputs[position].value = draft.cells[key] ?? ""));
    if (this.isEdited) this.revision = draft.revision;
    for (const input of this.inputs) input.before = input.value;
  }

  discard() {
    write(grid.columns.map(({ key }, position) => [this, position, this.original(key)]));
    this.revision = this.stored.revision ?? "";
  }

  draw() {
    const { values = {}, problems = {}, queries = [] } = this.isPending ? (this.assessment ?? {}) : this.stored;
    const doubts = Object.fromEntries(queries.map(({ key, message }) => [key, message]));
    const { cells } = this;
    grid.columns.forEach(({ key, unit, for_batch }, position) => {
      const [input, text] = [this.inputs[position], cells[key]];
      const classes = {
        cell: true,
        number: unit,
        edited: text !== this.original(key),
        suggested: !this.stored.cells && text && text === this.original(key),
        wrong: text && problems[key],
        queried: doubts[key],
      };
      input.parentNode.className = Object.keys(classes).filter((name) => classes[name]).join(" ");
      input.ariaInvalid = Boolean(classes.wrong);
      input.title = problems[key] ?? doubts[key] ?? "";
      input.placeholder = for_batch ? $(`#all-${key}`).value : (this.stored.placeholders[key] ?? "");
    });
    for (const { key, part, cell } of this.outputs) {
      cell.textContent = values[key] ? (values[key][part] ?? "—") : "";
      cell.title = (part === "value_at_12" && values[key]?.withheld) || "";
      cell.className = `computed number${doubts[key] ? " queried" : ""}`;
    }
    this.element.classList.toggle("invalid", Boolean(cells.invalid_reason));
    this.status.replaceChildren(...this.remarks(values, problems, queries).flatMap((part) => [part, " "]));
  }

  remarks(values, problems, queries) {
    const badge = (kind, text) => element("span", { className: `badge ${kind}` }, text);
    const withheld = Object.values(values).find((value) => value.withheld)?.withheld;
    const aside = withheld ? [element("span", { className: "text-secondary" }, withheld)] : [];
    if (!this.isPending) return this.stored.status ? [badge(this.stored.badge, this.stored.status_label), ...aside] : [];
    if (!this.assessment) return [];
    if (problems.revision) {
      const onclick = () => (this.discard(), location.reload());
      return [badge("bad", say("conflict")), problems.revision, element("button", { type: "button", onclick }, say("discard"))];
    }
    const typed = Object.keys(problems).find((key) => this.cells[key]);
    if (typed) return [badge("bad", say("wrong")), problems[typed]];
    if (Object.keys(problems).length) return [badge("", say("incomplete")), Object.values(problems)[0]];
    if (!queries.length) return [badge("busy", say(this.assessment.outcome)), ...aside];
    const box = element("input", { type: "checkbox", className: "form-check-input", checked: this.confirmed });
    box.onchange = () => ((this.confirmed = box.checked), tally());
    return [badge("warning", say("unusual")), queries[0].message, element("label", {}, box, ` ${say("confirm")}`)];
  }
}

let rows = [];
let timer;
let assessing = Promise.resolve();
const stale = new Set();
const undone = [];

function tally() {
  const ready = rows.filter((row) => row.isReady);
  const waiting = rows.filter((row) => row.isEdited && !row.isReady && row.assessment?.outcome !== "unchanged").length;
  $("#save button").disabled = !ready.length;
  $("#reason").hidden = !($("#reason").required = ready.some((row) => row.assessment.outcome === "corrected"));
  $("#tally").textContent = ready.length + waiting ? say("tally", { ready: ready.length, waiting }) : "";
}

function changed(row) {
  Object.assign(row, { confirmed: false, assessment: null });
  row.keepDraft();
  stale.add(row);
  clearTimeout(timer);
  timer = setTimeout(assess, 60);
}

/** One request at a time. A row that was edited again meanwhile waits for the next answer. */
function assess() {
  return (assessing = assessing.then(async () => {
    const touched = [...stale];
    const asked = touched.filter((row) => row.isPending);
    stale.clear();
    try {
      const answers = asked.length ? await post(grid.preview_url, asked.map((row) => row.entry)) : [];
      asked.forEach((row, index) => stale.has(row) || (row.assessment = answers[index]));
      for (const row of touched) if (!stale.has(row)) row.draw();
    } catch (error) {
      for (const row of touched) stale.add(row).has(row) && row.draw();
      notify(error.message);
    }
    tally();
  }));
}

function write(cells, undoable = true) {
  if (undoable) undone.push(cells.map(([row, position]) => [row, position, row.inputs[position].before]));
  for (const [row, position, text] of cells) Object.assign(row.inputs[position], { value: text, before: text });
  for (const row of new Set(cells.map(([row]) => row))) changed(row);
}

async function save(event) {
  event.preventDefault();
  await assess();
  const ready = rows.filter((row) => row.isReady);
  if (!ready.length || !$("#save").reportValidity()) return;
  $("#entry").inert = true;
  try {
    const reason = (row) => (row.assessment.outcome === "corrected" ? $("#reason").value : "");
    await post(grid.save_url, ready.map((row) => ({ ...row.entry, reason: reason(row) })));
    for (const row of ready) localStorage.removeItem(row.draftKey);
    const shared = [...document.querySelectorAll("[data-for-all], #tested-on")].map(({ id, value }) => [id, value]);
    sessionStorage.setItem("grid-saved", JSON.stringify({ count: ready.length, next: ready.at(-1).index + 1, shared }));
    location.reload();
  } catch (error) {
    $("#entry").inert = false;
    notify(error.message);
    for (const row of ready) stale.add(row);
    assess();
  }
}

let rowStart = 0; // Where a run of Tabs began, and where Enter returns to.

function go(index, position, keepStart = false) {
  const input = rows[index]?.inputs[position];
  if (!input) return;
  if (!keepStart) rowStart = position;
  input.focus();
  input.select();
}

function onKey(event) {
  const { row, position, value, before, selectionStart: from, selectionEnd: to } = event.target;
  if (!row || event.isComposing || event.altKey) return;
  const all = to - from === value.length;
  const control = event.ctrlKey || event.metaKey;
  const actions = control
    ? {
        d: () => row.index && (write([[row, position, rows[row.index - 1].inputs[position].value]]), go(row.index + 1, position)),
        z: value === before && undone.length && (() => write(undone.pop(), false)),
      }
    : {
        Enter: () => go(row.index + (event.shiftKey ? -1 : 1), Math.min(rowStart, position)),
        ArrowDown: () => go(row.index + 1, position),
        ArrowUp: () => go(row.index - 1, position),
        ArrowLeft: !event.shiftKey && (all || to === 0) && (() => go(row.index, position - 1)),
        ArrowRight: !event.shiftKey && (all || from === value.length) && (() => go(row.index, position + 1, true)),
        Escape: () => write([[row, position, before]], false),
      };
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

function onPaste(event) {
  const { row, position } = event.target;
  const text = event.clipboardData.getData("text/plain");
  if (!row || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  const { cells, ignored, fault, detail } = placeBlock(text, rows, grid.columns, { row: row.index, column: position });
  if (fault) return notify(say(fault, { detail }));
  notify(ignored.length ? say("ignored", { detail: ignored.join(", ") }) : "");
  write(cells);
}

function start() {
  const body = $(".entry-grid tbody");
  const saved = JSON.parse(sessionStorage.getItem("grid-saved"));
  sessionStorage.removeItem("grid-saved");
  for (const [id, value] of saved?.shared ?? []) document.getElementById(id).value = value;
  rows = grid.rows.map((stored, index) => new Row(stored, index));
  const refresh = () => {
    for (const row of rows) row.isPending ? changed(row) : row.draw();
  };
  for (const row of rows) (row.restoreDraft(), row.draw());
  body.append(...rows.map((row) => row.element));
  for (const row of rows.filter((row) => row.isPending)) changed(row);

  body.addEventListener("keydown", onKey);
  body.addEventListener("paste", onPaste);
  body.addEventListener("input", ({ target }) => target.row && (notify(), changed(target.row)));
  body.addEventListener("pointerdown", ({ target }) => (rowStart = target.position ?? rowStart));
  body.addEventListener("focusout", ({ target }) => {
    if (!target.row || target.value === target.before) return;
    undone.push([[target.row, target.position, target.before]]);
    target.before = target.value;
  });
  for (const control of document.querySelectorAll("[data-for-all]")) control.addEventListener("input", refresh);
  $("#save").addEventListener("submit", save);
  document.addEventListener("keydown", (event) => (event.ctrlKey || event.metaKey) && event.key === "s" && save(event));
  $("#find").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    const found = rows.find((row) => codeKey(row.code) === codeKey(event.target.value));
    notify(found ? "" : say("not_here", { detail: event.target.value }));
    event.target.value = "";
    if (found) go(found.index, 0);
  });

  if (saved) notify(say("saved", saved), true);
  go(saved?.next < rows.length ? saved.next : Math.max(0, rows.findIndex((row) => !row.stored.status)), 0);
}

if (grid) start();
