// One core, call by call. `onShow` is told the core and the number of the step that has a bar in the timeline.

const STATES = { f: "free", o: "allocated", e: "enqueued", d: "dequeued", p: "no queue" };
const SOURCE_REACH = 7;

const counted = (number) => number.toLocaleString("en");

class Stepper {
  constructor(root, onShow) {
    this.root = root;
    this.onShow = onShow;
    Object.assign(this, JSON.parse(this.part("script").textContent));
    this.part(".cores").append(...this.walks.flatMap((walk) => [this.coreButton(walk), " "]));
    for (const button of root.querySelectorAll("[data-go]")) button.onclick = () => this.go(button.dataset.go);
    this.part("input").oninput = (event) => this.show(Number(event.target.value));
    this.go("fault");
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  coreButton(walk) {
    walk.button = make("button", walk.fault === null ? "" : "bad", `core ${walk.core}`);
    walk.button.onclick = () => this.open(walk, walk.fault ?? this.firstWork(walk));
    return walk.button;
  }

  firstWork(walk) {
    return Math.max(0, walk.steps.findIndex((step) => step.kind === "instruction"));
  }

  go(way) {
    if (way === "fault") return (this.walks.find((walk) => walk.fault !== null) ?? this.walks[0]).button.onclick();
    this.show({ first: 0, back: this.index - 1, next: this.index + 1, last: Infinity }[way]);
  }

  hasCore(core) {
    return this.walks.some((walk) => walk.core === core);
  }

  showNumber(core, number) {
    const walk = this.walks.find((each) => each.core === core);
    this.open(walk, walk.steps.findIndex((step) => step.position === number));
  }

  open(walk, index) {
    this.walk = walk;
    for (const each of this.walks) each.button.setAttribute("aria-pressed", each === walk);
    const list = this.part(".steps");
    const gaps = [];
    list.replaceChildren();
    this.rows = walk.steps.map((step, at) => {
      const previous = at ? walk.steps[at - 1].position : 0;
      if (step.position > previous + 1) {
        gaps.push(`${counted(previous + 1)} to ${counted(step.position - 1)}`);
        list.append(make("li", "gap", `${counted(step.position - previous - 1)} steps not recorded`));
      }
      const row = make("li", { finding: "alarm", register: "inner" }[step.kind] ?? "", make("span", `pipe ${step.pipe ?? ""}`, step.pipe ?? ""));
      row.append(step.name, " ", make("span", "soft", this.subject(step)));
      row.onclick = () => this.show(at);
      return list.appendChild(row);
    });
    this.part(".cut").textContent = gaps.length
      ? `The recording of core ${walk.core} was cut short: steps ${gaps.join(" and ")} are left out.`
      : `All ${counted(walk.length)} steps of core ${walk.core} were recorded.`;
    if (walk.steps.some((step) => step.kind === "register")) {
      this.part(".cut").append(" Of a long vector function, only the first instructions and those before a fault are steps.");
    }
    this.part("input").max = Math.max(0, walk.steps.length - 1);
    this.show(index);
  }

  holderName(holder) {
    if (typeof holder === "string") return `GM ${holder}`;
    const region = this.walk.regions[holder];
    return region.number === null ? region.name : `${region.name} #${region.number}`;
  }

  subject(step) {
    const holder = step.region ?? (step.kind === "register" ? undefined : step.operands?.at(-1).holder);
    if (holder === undefined) return "";
    // A register load writes its last operand, and reads the buffer.
    const writes = step.operands?.at(-1).writes;
    return (step.kind === "register" ? (writes ? "← " : "→ ") : writes ? "→ " : "") + this.holderName(holder);
  }

  show(index) {
    const steps = this.walk.steps;
    this.index = Math.max(0, Math.min(index, steps.length - 1));
    const step = steps[this.index] ?? { name: "This core made no call", position: 0 };
    this.root.classList.toggle("faulty", step.kind === "finding");
    this.part("input").value = this.index;
    const after = step.kind === "finding" ? "after " : "";
    this.part(".counter").textContent = `${after}step ${counted(step.position)} of ${counted(this.walk.length)}`;
    this.part(".steps .current")?.classList.remove("current");
    this.rows[this.index]?.classList.add("current");
    this.showSource(step);
    this.showBuffers(step);
    this.showEffect(step);
    this.centre();
    // The steps inside a vector function share its bar.
    const barred = steps.find((each, at) => at >= this.index && each.kind !== "register");
    this.onShow(this.walk.core, barred?.position);
  }

  centre() {
    for (const row of this.root.querySelectorAll(".steps .current, .source .here")) {
      const list = row.parentNode;
      list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
    }
  }

  showSource(step) {
    const file = this.files[step.file] ?? { name: "", lines: {} };
    const numbers = Array.from({ length: 2 * SOURCE_REACH }, (_, at) => step.line - SOURCE_REACH + at);
    const lines = numbers.filter((number) => number in file.lines).map((number) =>
      make("div", number === step.line ? "here" : "", make("i", "", number), file.lines[number]));
    this.part(".place").textContent = file.name && `${file.name}:${step.line}`;
    this.part(".source").replaceChildren(...(lines.length ? lines : [make("div", "soft", " (no source text)")]));
  }

  showBuffers(step) {
    const touched = [step.region, ...(step.operands ?? []).map((operand) => operand.holder)];
    const rows = [];
    [...(step.states ?? "")].forEach((state, at) => {
      const region = this.walk.regions[at];
      if (!region.size && !touched.includes(at)) return;
      if (!region.number || !rows.length) rows.push(make("tr", "", make("td", "mono", region.name), make("td", "")));
      const text = state === "p" ? region.kind.split(" ").at(-1) : STATES[state];
      const chip = make("span", `state ${state}${touched.includes(at) ? " touched" : ""}`, text);
      chip.title = `${this.holderName(at)}: ${region.kind}, ${counted(region.size)} B`;
      rows.at(-1).lastChild.append(chip);
    });
    this.part(".buffers").replaceChildren(...rows);
  }

  showEffect(step) {
    const effect = this.part(".effect");
    const title = make("h3", "", step.kind === "finding" ? "What is wrong" : "What it does");
    const detail = make("p", "detail", make("b", "", step.name), step.pipe ? ` on ${step.pipe}` : "", ". ", step.detail ?? "");
    effect.replaceChildren(title, detail);
    if (!step.operands) return;
    const values = make("div", "values", ...step.operands.flatMap((operand) => this.operandParts(operand)));
    const shown = step.operands.flatMap((operand) => [...(operand.before ?? []), ...(operand.after ?? [])]);
    values.style.setProperty("--letters", Math.max(4, ...shown.map(([text]) => text.length)));
    effect.append(values);
    if (!step.operands[0].before) {
      effect.append(make("p", "soft", "No values here: they are kept for the first steps of the first and last core, unless the run is dry."));
    } else if (effect.querySelector(".undefined")) {
      effect.append(make("p", "soft", "? is undefined: nothing has written it, or it was computed from such bytes."));
    }
  }

  operandParts(operand) {
    const name = make("code", "", make("b", "", operand.register ? operand.holder : this.holderName(operand.holder)), operand.span);
    const size = make("span", "soft", ` ${counted(operand.count)} × ${operand.dtype}`);
    const heading = make("p", "", operand.writes ? "writes " : "reads ", name, size);
    if (!operand.before) return [heading];
    const times = make("span", "element times", ...(operand.after ? ["was", "now"] : []).map((time) => make("span", "", time)));
    const elements = operand.before.map((before, at) => elementOf(before, operand.after?.[at]));
    return [heading, make("div", "elements mono", times, make("div", "", ...elements))];
  }
}

// A value is [text, bits]. An undefined one has no bits, nor has the gap between the first and last elements.
function elementOf(before, after) {
  const value = ([text, bits], style) => {
    const node = make("span", `${style}${text === "?" ? " undefined" : ""}`, text);
    if (bits) node.title = `0x${bits}`;
    return node;
  };
  const values = after ? [value(before, "old"), value(after, before[1] === after[1] ? "" : "changed")] : [value(before, "")];
  return make("span", before[0] === "…" ? "element gap" : "element", ...values);
}
