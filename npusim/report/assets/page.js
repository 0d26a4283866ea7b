"use strict";
// Whatever comes from a run reaches the page as a text node, never as markup.

const STATES = { f: "free", o: "allocated", e: "enqueued", d: "dequeued", p: "no queue" };
const SOURCE_REACH = 7;
const MOST_ZOOM = 32;

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const counted = (number) => number.toLocaleString("en");

class Stepper {
  constructor(root, timeline) {
    this.root = root;
    this.timeline = timeline;
    Object.assign(this, JSON.parse(this.part("script").textContent));
    this.part(".cores").append(...this.walks.flatMap((walk) => [this.coreButton(walk), " "]));
    for (const button of root.querySelectorAll("[data-go]")) button.onclick = () => this.go(button.dataset.go);
    this.part("input").oninput = (event) => this.show(Number(event.target.value));
    root.onkeydown = (event) => {
      const way = { ArrowLeft: "back", ArrowRight: "next", Home: "first", End: "last" }[event.key];
      if (!way || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.go(way);
    };
    timeline?.addEventListener("click", (event) => this.showInstruction(Number(event.target.dataset.number)));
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

  showInstruction(number) {
    const walk = this.walks.find((each) => each.core === Number(this.timeline.dataset.core));
    const index = walk ? walk.steps.findIndex((step) => step.number === number) : -1;
    if (index < 0) return;
    this.open(walk, index);
    this.root.scrollIntoView({ block: "nearest" });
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
      const row = make("li", step.kind === "finding" ? "alarm" : "", make("span", `pipe ${step.pipe ?? ""}`, step.pipe ?? ""));
      row.append(step.name, " ", make("span", "soft", this.subject(step)));
      row.onclick = () => this.show(at);
      return list.appendChild(row);
    });
    this.part(".cut").textContent = gaps.length
      ? `The recording of core ${walk.core} was cut short: steps ${gaps.join(" and ")} are left out.`
      : `All ${counted(walk.length)} steps of core ${walk.core} were recorded.`;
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
    return holder === undefined ? "" : (step.operands?.at(-1).writes ? "→ " : "") + this.holderName(holder);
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
    this.centreRow();
    this.showSource(step);
    this.showBuffers(step);
    this.showEffect(step);
    this.timeline?.querySelector(".current")?.classList.remove("current");
    if (Number(this.timeline?.dataset.core) === this.walk.core) {
      this.timeline.querySelector(`[data-number="${step.number}"]`)?.classList.add("current");
    }
  }

  centreRow() {
    const list = this.part(".steps");
    list.scrollTop = (this.rows[this.index]?.offsetTop ?? 0) - list.clientHeight / 2;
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
    effect.append(make("table", "values mono", ...step.operands.flatMap((operand) => this.operandRows(operand))));
    if (!step.operands[0].before) {
      effect.append(make("p", "soft", "No values here: they are kept for the first steps of the first and last core, unless the run is dry."));
    } else if (effect.querySelector(".undefined")) {
      effect.append(make("p", "soft", "? is undefined: nothing has written it, or it was computed from such bytes."));
    }
  }

  operandRows(operand) {
    const name = make("code", "", make("b", "", operand.register ? operand.holder : this.holderName(operand.holder)), operand.span);
    const size = make("span", "soft", ` ${counted(operand.count)} × ${operand.dtype}`);
    const heading = make("td", "operand", operand.writes ? "writes " : "reads ", name, size);
    heading.colSpan = 10;
    const row = (label, values, style) => make("tr", "", make("th", "", label), ...values.map((value, at) =>
      make("td", `${style(at)}${value === "?" ? " undefined" : ""}`, value)));
    const rows = [make("tr", "", heading)];
    if (operand.before) rows.push(row(operand.after ? "was" : "", operand.before, () => (operand.after ? "old" : "")));
    if (operand.after) rows.push(row("now", operand.after, (at) => (operand.changed[at] ? "changed" : "")));
    return rows;
  }
}

function makeZoomable(section) {
  const frame = section.querySelector(".scroll");
  const picture = frame.querySelector("svg");
  let zoom = 1;
  frame.onscroll = () => picture.style.setProperty("--scrolled", `${frame.scrollLeft}px`);
  for (const button of section.querySelectorAll("[data-zoom]")) {
    button.onclick = () => {
      const left = frame.scrollLeft / frame.scrollWidth;
      zoom = Math.min(MOST_ZOOM, Math.max(1, zoom * Number(button.dataset.zoom)));
      picture.style.width = `${100 * zoom}%`;
      for (let level = 2; level <= MOST_ZOOM; level *= 2) picture.classList.toggle(`zoom${level}`, level <= zoom);
      frame.scrollLeft = left * frame.scrollWidth;
    };
  }
}

for (const launch of document.querySelectorAll(".launch")) {
  const timeline = launch.querySelector(".timeline");
  const root = launch.querySelector(".stepper");
  if (timeline) makeZoomable(timeline);
  if (root) {
    const stepper = new Stepper(root, timeline);
    launch.addEventListener("toggle", () => stepper.centreRow());
  }
}

// Bring the fault into view, unless this page is a frame in a notebook, which would jump.
if (window === window.top) document.querySelector(".stepper.faulty .steps")?.scrollIntoView({ block: "nearest" });
