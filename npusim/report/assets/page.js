// Joins each launch's stepper and timeline. Whatever comes from a run reaches the page as text, never as markup.

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;

class Launch {
  constructor(root) {
    this.root = root;
    const [timeline, stepper] = [".timeline", ".stepper"].map((selector) => root.querySelector(selector));
    this.timeline = timeline && new Timeline(timeline, (core, number) => this.openStep(core, number));
    this.stepper = stepper && new Stepper(stepper, (core, number) => this.timeline?.showStep(core, number));
    root.addEventListener("toggle", () => this.stepper?.centre());
  }

  openStep(core, number) {
    if (!this.stepper) return "The steps of this launch were not recorded in this report.";
    if (!this.stepper.hasCore(core)) return `The steps of core ${core} were not recorded. For them, run with --core-order ${core}.`;
    if (!number) return "This step was not recorded: the stepper keeps only a core's first and last steps.";
    this.stepper.showNumber(core, number);
    this.stepper.root.scrollIntoView({ block: "nearest" });
    this.stepper.root.focus({ preventScroll: true });
  }
}

// How many pixels of a part are in the window; if none are, minus the way to it.
function inWindow({ root }) {
  const { top, bottom } = root.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0);
}

const launches = Array.from(document.querySelectorAll(".launch"), (root) => new Launch(root));

// The arrow keys go to the stepper that has the focus, or else to that of the launch most in view.
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || hasModifier(event)) return;
  const open = launches.filter(({ root, stepper }) => stepper && !root.matches("details:not([open])"));
  const focused = open.find(({ stepper }) => stepper.root.contains(event.target));
  const launch = focused ?? open.sort((a, b) => inWindow(b) - inWindow(a))[0];
  const way = { ArrowLeft: "back", ArrowRight: "next", ...(focused && { Home: "first", End: "last" }) }[event.key];
  if (!launch || !way) return;
  event.preventDefault();
  const { stepper, timeline } = launch;
  stepper.go(way);
  if (![stepper, timeline].some((part) => part && inWindow(part) > 0)) stepper.root.scrollIntoView({ block: "nearest" });
});

for (const button of document.querySelectorAll("[data-open]")) {
  button.onclick = () => {
    const launch = document.getElementById(button.dataset.open);
    launch.open = true;
    launch.scrollIntoView();
    launch.querySelector("summary").focus();
  };
}
