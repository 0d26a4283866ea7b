// The timeline's zoom, ticks, labels and keys. `onPick` opens a bar's step, or returns why it cannot.

const MOST_ZOOM = 64;
// In pixels: the least room for a tick, the width of a label's letter, and how far from a bar a click may be.
const TICK_ROOM = 100;
const LETTER = 7.2;
const CLICK_REACH = 10;

class Timeline {
  constructor(root, onPick) {
    this.root = root;
    this.onPick = onPick;
    this.core = Number(root.dataset.core);
    this.frame = root.querySelector(".scroll");
    this.picture = root.querySelector("svg");
    this.zoom = 1;
    // By pipe, in order of time. `left` and `right` are shares of the picture's width.
    const rows = new Map();
    for (const node of this.picture.querySelectorAll(".bar")) {
      const left = node.x.baseVal.valueInSpecifiedUnits / 100;
      const right = left + node.width.baseVal.valueInSpecifiedUnits / 100;
      const y = node.y.baseVal.value + node.height.baseVal.value / 2;
      if (!rows.has(y)) rows.set(y, []);
      rows.get(y).push({ node, left, right, y, number: Number(node.dataset.number), waits: node.matches(".wait") });
      node.setAttribute("role", "button");
    }
    this.rows = [...rows.values()].map((row) => row.sort((a, b) => a.left - b.left));
    this.bars = this.rows.flat();
    this.picture.setAttribute("role", "group");
    this.offerToTab(this.bars[0]);
    this.picture.onclick = (event) => this.pick(this.barOf(event) ?? this.barNear(event));
    this.picture.onkeydown = (event) => this.press(event);
    for (const button of root.querySelectorAll("[data-zoom]")) button.onclick = () => this.zoomBy(Number(button.dataset.zoom));
    this.frame.onscroll = () => this.redraw();
    new ResizeObserver(() => this.redraw()).observe(this.frame);
  }

  get width() {
    return this.frame.clientWidth * this.zoom;
  }

  // The part of the picture that shows, as shares of its width.
  get view() {
    const left = this.frame.scrollLeft / this.width;
    return { left, right: left + 1 / this.zoom };
  }

  barOf(event) {
    return this.bars.find((bar) => bar.node === event.target);
  }

  barNear(event) {
    const box = this.picture.getBoundingClientRect();
    const x = (event.clientX - box.left) / box.width;
    const row = this.rows.find(([first]) => Math.abs(event.clientY - box.top - first.y) <= 14);
    const bar = row && nearest(row, x);
    return bar && distance(bar, x) * box.width <= CLICK_REACH ? bar : undefined;
  }

  pick(bar) {
    if (!bar) return;
    const refusal = this.onPick(this.core, bar.number);
    this.mark(bar);
    this.tell(bar, refusal);
  }

  tell(bar, refusal) {
    const parts = bar ? [bar.node.textContent, ". ", make("b", "", refusal ?? "")] : [];
    this.root.querySelector(".picked").replaceChildren(...parts);
  }

  press(event) {
    const bar = this.barOf(event);
    if (!bar || hasModifier(event)) return;
    const at = this.rows.findIndex((row) => row.includes(bar));
    const row = this.rows[at];
    const beside = (step) => row[row.indexOf(bar) + step] ?? bar;
    const across = (step) => nearest(this.rows[at + step] ?? [bar], (bar.left + bar.right) / 2);
    const moves = {
      ArrowLeft: beside(-1), ArrowRight: beside(1), ArrowUp: across(-1), ArrowDown: across(1), Home: row[0], End: row.at(-1),
    };
    const next = moves[event.key];
    if (next) {
      this.offerToTab(next);
      next.node.focus({ preventScroll: true });
      this.reveal(next);
      this.tell(next);
    } else if (event.key === "Enter" || event.key === " ") {
      this.pick(bar);
    } else {
      return;
    }
    event.preventDefault();
  }

  // Tab stops at one bar only. The arrow keys lead to the others.
  offerToTab(bar) {
    if (!bar) return;
    this.picture.querySelector("[tabindex]")?.removeAttribute("tabindex");
    bar.node.setAttribute("tabindex", 0);
  }

  // Of a step's bars, its work on a pipe is marked, rather than its issue on S or its wait.
  showStep(core, number) {
    const bars = core === this.core ? this.bars.filter((bar) => bar.number === number) : [];
    const bar = bars.findLast((each) => !each.waits) ?? bars[0];
    this.mark(bar);
    this.tell(bar);
    if (bar) this.reveal(bar);
  }

  mark(bar) {
    this.marked?.node.classList.remove("current");
    this.marked = bar;
    bar?.node.classList.add("current");
    this.offerToTab(bar);
  }

  reveal(bar) {
    const { left, right } = this.view;
    if (bar.left < left || bar.right > right) this.centreOn((bar.left + bar.right) / 2);
  }

  centreOn(share) {
    this.frame.scrollLeft = share * this.width - this.frame.clientWidth / 2;
    this.redraw();
  }

  zoomBy(factor) {
    const { left, right } = this.view;
    this.zoom = Math.min(MOST_ZOOM, Math.max(1, this.zoom * factor));
    this.picture.style.width = `${100 * this.zoom}%`;
    this.centreOn((left + right) / 2);
  }

  // Ticks and labels are drawn for the part that shows, at the width that it has now.
  redraw() {
    if (!this.width) return;
    this.picture.style.setProperty("--scrolled", `${this.frame.scrollLeft}px`);
    for (const node of this.picture.querySelectorAll(".tick, .label")) node.remove();
    this.picture.prepend(...this.ticks());
    this.picture.append(...this.labels());
  }

  *ticks() {
    const start = Number(this.root.dataset.start);
    const length = Number(this.root.dataset.end) - start;
    if (length <= 0) return;
    const { width, view: { left, right } } = this;
    const least = (length * TICK_ROOM) / Math.max(width, 5 * TICK_ROOM);
    const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    const bottom = this.picture.height.baseVal.value - 4;
    let taken = left * width;
    for (let n = Math.ceil((start + left * length) / step); n * step <= start + right * length; n++) {
      const x = ((n * step - start) / length) * width;
      yield shape("line", { class: "tick grid", x1: x, x2: x, y1: 16, y2: bottom });
      const text = `${Number((n * step).toPrecision(12))} µs`;
      const half = (text.length * LETTER) / 2 + 3;
      if (x - half < taken || x + half > right * width) continue;
      taken = x + half;
      yield shape("text", { class: "tick soft middle", x, y: 11 }, text);
    }
  }

  *labels() {
    const { width, view } = this;
    for (const { node, left, right, y, waits } of this.bars) {
      const [from, to] = [Math.max(left, view.left) * width, Math.min(right, view.right) * width];
      if (node.dataset.label.length * LETTER + 6 > to - from) continue;
      yield shape("text", { class: `label middle${waits ? " soft" : ""}`, x: (from + to) / 2, y: y + 4 }, node.dataset.label);
    }
  }
}

const distance = (bar, x) => Math.max(bar.left - x, x - bar.right, 0);
const nearest = (row, x) => row.reduce((best, bar) => (distance(bar, x) < distance(best, x) ? bar : best));

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
