// One specimen's row in the entry grid: its cells, its draft and how it is drawn.
const source = document.getElementById("grid");
export const grid = source ? JSON.parse(source.textContent) : null;
export const $ = (selector) => document.querySelector(selector);
export const say = (key, values = {}) => grid.texts[key].replace(/%\((\w+)\)s/g, (_, name) => values[name]);
export const forAll = [...document.querySelectorAll("[data-for-all]")];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const badge = (kind, text) => element("span", { className: `badge ${kind}` }, text);

export class Row {
  /** The server's answer for what the cells now hold; null while it is awaited. */
  assessment = null;
  confirmed = false;
  /** A stored test keeps its own method, until the user corrects it to the grid's. */
  takesMethod = false;

  constructor(stored, index, { onConfirm, onDiscard, onMethod }) {
    Object.assign(this, { stored, index, onConfirm, onDiscard, onMethod, code: stored.code, revision: stored.revision ?? "" });
    this.inputs = grid.columns.map((column, position) => {
      const input = element("input", { autocomplete: "off" });
      input.setAttribute("aria-label", `${stored.code} ${column.label}`);
      if (column.choices?.length) input.setAttribute("list", `choices-${column.key}`);
      else if (column.unit) input.inputMode = "decimal";
      return Object.assign(input, { row: this, position });
    });
    this.fill((key) => this.original(key));
    this.outputs = grid.properties.flatMap(({ key, corrected }) =>
      (corrected ? ["value", "value_at_12"] : ["value"]).map((part) => ({ key, part, cell: element("td") })),
    );
    this.standing = element("td", { className: "computed standing" });
    this.link = element("a", { tabIndex: -1 }, stored.code);
    const cells = this.inputs.map((input) => element("td", {}, input));
    const head = element("th", { scope: "row" }, this.link, ` ${stored.state_code}`);
    this.element = element("tr", {}, head, ...cells, ...this.outputs.map(({ cell }) => cell), this.standing);
  }

  original(key) {
    return this.stored.cells[key] ?? this.stored.suggested?.[key] ?? "";
  }

  /** `before` is what Escape and undo bring back. */
  fill(textOf) {
    for (const input of this.inputs) {
      input.before = textOf(grid.columns[input.position].key);
      if (input.value !== input.before) input.value = input.before;
    }
  }

  get cells() {
    return Object.fromEntries(grid.columns.map(({ key }, position) => [key, this.inputs[position].value.trim()]));
  }

  get hasOtherMethod() {
    return (this.stored.method ?? grid.method) !== grid.method;
  }

  get isEdited() {
    if (this.takesMethod && this.hasOtherMethod) return true;
    return grid.columns.some(({ key }, position) => this.inputs[position].value.trim() !== this.original(key));
  }

  /** A row that a load curve has filled in is saved without being touched, if that finishes it. */
  get isPending() {
    return this.isEdited || Boolean(this.stored.from_curve);
  }

  get hasFault() {
    if (!this.isPending || !this.assessment) return false;
    return Object.keys(this.assessment.problems).length > 0 || (this.assessment.queries.length > 0 && !this.confirmed);
  }

  get isReady() {
    const { assessment } = this;
    if (!this.isPending || !assessment || assessment.outcome === "unchanged" || this.hasFault) return false;
    return this.isEdited || !assessment.lacking;
  }

  get wasFinished() {
    return Boolean(this.stored.status) && !this.stored.lacking;
  }

  /** Unless its row has one, a test gets its date on the day that it is finished. */
  get entry() {
    const { invalid_reason, notes, tested_on, ...measurements } = this.cells;
    for (const control of forAll) measurements[control.dataset.forAll] ||= control.value;
    const { specimen, state } = this.stored;
    const method = this.hasOtherMethod && !this.takesMethod ? this.stored.method : grid.method;
    const today = (!this.wasFinished && !this.assessment?.lacking && $("#tested-on").value) || null;
    const { revision, confirmed } = this;
    const stated = { invalid_reason, notes, tested_on: tested_on || today, revision, confirmed };
    return { specimen, state, method, measurements, may_be_unfinished: true, ...stated };
  }

  get draftKey() {
    return `${grid.drafts}/${this.stored.state}/${this.code}`;
  }

  keepDraft() {
    if (!this.isEdited) return localStorage.removeItem(this.draftKey);
    const shared = [...forAll, $("#tested-on")].map(({ id, value }) => [id, value]);
    const method = this.takesMethod ? grid.method : null;
    localStorage.setItem(this.draftKey, JSON.stringify({ cells: this.cells, revision: this.revision, method, shared }));
  }

  /** A draft keeps the revision that it began from, so it cannot overwrite what a colleague has stored since. */
  restoreDraft() {
    const draft = JSON.parse(localStorage.getItem(this.draftKey));
    if (!draft) return;
    this.fill((key) => draft.cells[key] ?? this.original(key));
    this.takesMethod = draft.method === grid.method;
    if (!this.isEdited) return;
    this.revision = draft.revision;
    for (const [id, value] of draft.shared) document.getElementById(id).value = value;
  }

  /** Take over what the server now holds. What has been typed and not stored stays. */
  adopt(stored, keepCells) {
    this.stored = stored;
    if (keepCells) return;
    this.takesMethod = false;
    this.revision = stored.revision ?? "";
    this.fill((key) => this.original(key));
  }

  get shown() {
    const { values = {}, problems = {}, queries = [], lacking = "" } = this.isPending ? (this.assessment ?? {}) : this.stored;
    return { values, problems, queries, lacking };
  }

  /** For a grid so wide that its results are out of sight. */
  get summary() {
    const { values, lacking } = this.shown;
    const results = grid.properties.filter(({ key }) => values[key]).map(({ key, label, unit }) => {
      const { value, value_at_12 } = values[key];
      return `${label} ${value} ${unit}${value_at_12 ? ` (${say("at_12", { value: value_at_12 })})` : ""}`;
    });
    return [...results, lacking, Object.values(values).find(({ withheld }) => withheld)?.withheld].filter(Boolean).join(" · ");
  }

  draw() {
    const { values, problems, queries } = this.shown;
    const doubts = Object.fromEntries(queries.map(({ key, message }) => [key, message]));
    const { cells } = this;
    grid.columns.forEach(({ key, unit, for_batch }, position) => {
      const [input, text] = [this.inputs[position], cells[key]];
      const classes = {
        cell: true,
        number: unit,
        edited: text !== this.original(key),
        suggested: text && text === this.stored.suggested?.[key],
        wrong: problems[key],
        queried: doubts[key],
      };
      input.parentNode.className = Object.keys(classes).filter((name) => classes[name]).join(" ");
      input.setAttribute("aria-invalid", Boolean(classes.wrong));
      const shared = for_batch ? $(`#all-${key}`) : key === "tested_on" && !this.wasFinished && $("#tested-on");
      input.placeholder = shared ? shared.value : (this.stored.placeholders[key] ?? "");
    });
    for (const { key, part, cell } of this.outputs) {
      cell.textContent = values[key] ? (values[key][part] ?? "—") : "";
      cell.title = (part === "value_at_12" && values[key]?.withheld) || "";
      cell.className = `computed number${doubts[key] ? " queried" : ""}`;
    }
    this.link.href = this.stored.url;
    this.element.classList.toggle("invalid", Boolean(cells.invalid_reason));
    const [mark = "", ...remark] = this.verdict();
    this.standing.replaceChildren(mark, this.hasOtherMethod ? this.methodMark() : "");
    this.drawRemark(remark);
  }

  methodMark() {
    const method = this.stored.method_label;
    const title = say(this.takesMethod ? "keep_method" : "change_method", { method });
    const onclick = () => this.onMethod([this], !this.takesMethod);
    const text = this.takesMethod ? `→ ${grid.method_label}` : method;
    return element("button", { type: "button", className: "other-method", tabIndex: -1, title, onclick }, text);
  }

  /** The badge, and what the user has to do about the row. */
  verdict() {
    if (!this.isPending) return this.stored.status ? [badge(this.stored.badge, this.stored.status_label)] : [];
    if (!this.assessment) return [];
    const { problems, queries, lacking } = this.shown;
    if (problems.revision) {
      const discard = element("button", { type: "button", onclick: () => this.onDiscard(this) }, say("discard"));
      return [badge("bad", say("conflict")), `${problems.revision} `, discard];
    }
    if (Object.keys(problems).length) {
      const wasTyped = Object.keys(problems).some((key) => this.cells[key]);
      return [badge("bad", say(wasTyped ? "wrong" : "incomplete")), Object.values(problems).join(" ")];
    }
    if (this.assessment.withdraws) return [badge("busy", say("withdrawn"))];
    if (!queries.length) return [badge("busy", say(lacking ? "unfinished" : this.assessment.outcome))];
    const box = element("input", { type: "checkbox", className: "form-check-input", checked: this.confirmed });
    box.onchange = () => ((this.confirmed = box.checked), this.onConfirm());
    const messages = queries.map(({ message }) => message).join(" ");
    return [badge("warning", say("unusual")), messages, element("label", {}, box, ` ${say("confirm")}`)];
  }

  /** On the way to 2000, a load is 2, 20 and 200: no new remark comes until the cell is left. */
  drawRemark(parts) {
    const { row, value, before } = document.activeElement;
    const isTooEarly = !this.remark && row === this && value !== before;
    this.remark?.remove();
    this.remark = null;
    if (!parts.length || isTooEarly) return;
    const cell = element("td", { className: "remark", colSpan: this.element.cells.length }, element("div", {}, ...parts));
    this.element.after((this.remark = element("tr", {}, cell)));
  }
}
