"""The report in a real browser. Every page is a local file."""

import itertools
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")

X = np.arange(250, dtype=np.float32)
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
ROOT = Path(__file__).parents[2]
MARKUP = "</script><img src=x onerror=window.ran=1><!--&amp;"


@pytest.fixture(scope="module")
def tab():
    """One tab for all tests: opening another costs more than most of them."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=FLAGS)
        yield launched.new_page()
        launched.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens the report of some runs, a text or a file. The page must raise no error and fetch nothing."""
    path, problems = tmp_path / "report.html", []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url == path.as_uri() or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1100, "height": 800})
    tab.emulate_media(color_scheme="light")

    def opened(content):
        if isinstance(content, Path):
            shutil.copy(content, path)
        elif isinstance(content, str):
            path.write_text(f'<meta charset="utf-8">{content}', encoding="utf-8")
        else:
            npusim.save_report(content, path)
        tab.goto(path.as_uri())
        return tab

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


def in_view(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def test_the_stepper_walks_source_states_and_values(show, twice):
    page = show(twice.run(X, timing=True))
    assert "# the load" in page.inner_text(".stepper .here")
    page.click("[data-go=next]")
    assert page.locator(".state").all_inner_texts() == ["enqueued", "free", "free"]
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert "ac.Muls" in page.inner_text(".stepper .here")
    assert page.locator(".values .changed").all_inner_texts() == ["0", "2", "4", "6", "8", "58", "60", "62"]
    assert page.text_content(".timeline .current").startswith("Muls")
    assert "All 47 steps" in page.inner_text(".cut")
    page.click(".cores >> text=core 2")
    assert "GM x[200:232]" in page.inner_text(".effect")


def test_the_timeline_zooms_and_leads_to_the_step(show, twice):
    page = show(twice.run(X[:100], timing=True))
    width = page.locator(".timeline svg").bounding_box()["width"]
    page.click("[data-zoom='2']")
    assert page.locator(".timeline svg").bounding_box()["width"] == pytest.approx(2 * width, abs=1)
    page.locator(".timeline rect.MTE3[data-number]").first.dispatch_event("click")
    assert "# the store" in page.inner_text(".stepper .here")


def test_a_failed_run_opens_at_its_fault_and_tells_what_was_cut(show, twice):
    sizes = {"per_core": 800, "per_tile": 8, "block_dim": 3}
    page = show(npusim.run_operator(twice, shape=(2400,), attrs={"bug": "overread"}, overrides=sizes))
    assert page.inner_text(".cores [aria-pressed=true]") == "core 1"
    assert page.inner_text(".steps .current").strip() == "error[out-of-bounds]"
    assert in_view(page, ".steps .current")
    assert "# the load" in page.inner_text(".finding .here")
    assert "cut short: steps 1 to 973" in page.inner_text(".cut")
    page.click(".cores >> text=core 0")
    page.click("[data-go=fault]")
    assert "# the load" in page.inner_text(".stepper .here")


def test_several_runs_open_at_the_failed_one(show, twice):
    page = show([twice.run(X)] * 20 + [npusim.run_operator(twice, attrs={"bug": "overread"})])
    assert page.locator("details.launch[open]").count() == 1
    assert in_view(page, "details[open] .steps .current")


def test_names_and_source_stay_text(show, tmp_path):
    source = (Path(__file__).parent / "toy_ops.py").read_text()
    source = source.replace("# the load", f"# {MARKUP}").replace('"twice",', f"{MARKUP!r},")
    (tmp_path / "<b>.py").write_text(source.replace("VECIN, 2)", f"VECIN, 2, name={MARKUP!r})"))
    run = npusim.run_operator(f"{tmp_path}/<b>.py:twice", attrs={"bug": "overread"}, timing=True)
    page = show(run)
    for selector in ("h1", ".finding .here", ".stepper .here", ".buffers", ".waits"):
        assert MARKUP in page.inner_text(selector)
    assert MARKUP in page.text_content(".ub svg")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    in_notebook = show(run._repr_html_()).frame_locator("iframe")
    assert MARKUP in in_notebook.locator(".stepper .here").inner_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_fits_a_narrow_window(show, twice, scheme):
    page = show(twice.run(X, timing=True))
    page.emulate_media(color_scheme=scheme)

    def luminance(name):
        digits = page.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{name}')")[1:]
        digits = digits if len(digits) == 6 else "".join(2 * digit for digit in digits)
        channels = np.frombuffer(bytes.fromhex(digits), np.uint8) / 255
        linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    assert (luminance("page") < 0.5) == (scheme == "dark")
    pairs = [("ink", back) for back in ("paper", "even", "odd", "tail", "S", "V", "MTE2", "MTE3", "changed")]
    for front, back in [*pairs, ("soft", "wait"), ("error", "error-back"), ("good", "good-back")]:
        low, high = sorted((luminance(front), luminance(back)))
        assert high / low >= 4.5, (front, back)  # WCAG 2, level AA
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.fixture
def report_of(cli, show, monkeypatch):
    """Runs a command with --report, and gives its exit status and its page. COURSE is the course's folder."""
    monkeypatch.syspath_prepend(ROOT / "docs" / "course")

    def opened(line):
        status = cli(line.replace("COURSE", str(ROOT / "docs" / "course")) + " --report page.html").status
        return status, show(Path("page.html"))

    return opened


@pytest.fixture(scope="module")
def atan_grad():
    """48 cores, each with five tiles and a tail."""
    return npusim.run_operator("atan_grad", shape=(1_200_003,), dtype="float16", timing=True)


def resize(page, width, height=800):
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def step_number(page):
    return int(re.search(r"step ([\d,]+)", page.inner_text(".counter"))[1].replace(",", ""))


@pytest.mark.parametrize(("flag", "verdict"), [("", "PASSED"), ("--strict", "FAILED")])
def test_the_verdict_on_a_warning_is_the_commands(report_of, flag, verdict):
    status, page = report_of(f"run COURSE/exercise4.py {flag}")
    assert (status, page.inner_text(".verdict b")) == (verdict == "FAILED", verdict)
    assert page.locator(".good").count() == (verdict == "PASSED")


def test_a_program_that_fails_after_its_launches_has_a_failed_report(report_of):
    Path("script.py").write_text(
        "import asc\n\n@asc.jit\ndef idle():\n    pass\n\nidle[1]()\nraise SystemExit(3)\n", encoding="utf-8"
    )
    status, page = report_of("pyasc script.py")
    assert status
    assert re.match(r"FAILED · .* 3", page.inner_text(".verdict"))


@pytest.mark.parametrize("flags", ["", "--keep-going --shape 400000"])
def test_a_failed_report_opens_on_its_verdict_message_and_fix(report_of, flags):
    _, page = report_of(f"run COURSE/exercise8.py {flags}")
    for width in (1366, 390):
        resize(page, width, 640)
        page.reload()
        for part in (".verdict.failed", "p:has-text('read after write')", "p:has-text('HardEvent.V_MTE3')"):
            assert in_view(page, f"{part} >> nth=0")
    assert not page.locator(".good").count()


#: The pictures' texts that are cut by an edge or overprint another.
CLASHES = """() => [...document.querySelectorAll("svg")].filter(svg => svg.checkVisibility()).flatMap(svg => {
    const frame = svg.parentNode.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map(node => [node.textContent, node.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    return texts.filter(([, a], at) => a.left < frame.left - 1 || a.right > frame.right + 1
        || texts.slice(at + 1).some(([, b]) => meet(a, b))).map(([text]) => text);
})"""
#: The names and numbers that are on more than one line.
BROKEN = """() => {
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w+([.,]\\d+)*/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
    return broken;
}"""
SCROLLING = """() => [...document.querySelectorAll("html, section, div")]
    .filter(node => node.scrollWidth > node.clientWidth + 1).map(node => node.className)"""


def test_nothing_is_cut_broken_or_overprinted_at_any_width(show, atan_grad):
    page = show(atan_grad)
    for width in (390, 640, 1000, 1280):
        resize(page, width)
        assert [page.evaluate(faults) for faults in (CLASHES, BROKEN, SCROLLING)] == [[], [], []], width
        split, ub = (
            " ".join(page.locator(f"{part} svg:visible text").all_text_contents())
            for part in (".split", ".ub")
        )
        assert "544 (tail)" in split and "4,291 (tail)" in split and "196,608 B" in ub
        last_core = page.locator(".split svg:visible rect", has_text="core 47:").last.bounding_box()
        assert 0.9 * min(width, 1080) < last_core["x"] + last_core["width"] < width
    resize(page, 390)
    for _ in range(6):
        page.click("[data-zoom='2']")
        assert page.evaluate(CLASHES) == []
    assert page.locator(".timeline .label").count()


@pytest.mark.parametrize("size", [(390, 740), (1366, 640)])
def test_the_values_are_in_view_with_next(show, atan_grad, size):
    page = show(atan_grad)
    resize(page, *size)
    page.locator(".steps li", has_text="Div").first.click()
    page.eval_on_selector("[data-go=next]", "button => scrollBy(0, button.getBoundingClientRect().top - 5)")
    assert all(in_view(page, part) for part in ("[data-go=next]", ".stepper .here", ".values"))


#: Clicks every bar. Gives its tip, and then the open step's name and place, or else the refusal.
CLICK_ALL = """() => [...document.querySelectorAll(".timeline .bar")].map(bar => {
    bar.dispatchEvent(new MouseEvent("click", {bubbles: true}));
    const text = selector => document.querySelector(selector).textContent;
    return [bar.textContent, text(".detail b"), text(".stepper .place"), text(".picked b")];
})"""


def refused_bars(page):
    """A click on any other bar must open the call that the bar names, at its line."""
    clicks = page.evaluate(CLICK_ALL)
    for tip, name, place, refusal in clicks:
        assert refusal or tip.startswith("prologue") or (name in tip and place in tip), (tip, name, place)
    return [refusal for *_, refusal in clicks if refusal], len(clicks)


def test_every_bar_opens_its_step(report_of):
    for lesson in ("lesson5.py", "lesson8.py"):  # queues, and flags by hand
        refused, bars = refused_bars(report_of(f"run COURSE/{lesson}")[1])
        assert not refused and bars >= 10


def test_a_bar_of_a_later_tile_opens_that_tile_or_says_that_it_was_not_recorded(show, twice):
    x = np.arange(480, dtype=np.float32)  # 60 tiles of 11 steps, after 3 for the buffers
    page = show(twice.run(x, timing=True, overrides={"per_core": 480, "per_tile": 8, "block_dim": 1}))
    page.locator(".bar", has_text=re.compile("^FreeTensor")).last.dispatch_event("click")
    assert step_number(page) == 3 + 60 * 11
    page.locator(".bar.S", has_text="issue Muls").nth(55).dispatch_event("click")
    assert step_number(page) == 3 + 55 * 11 + 6
    page.locator(".bar.V").nth(40).dispatch_event("click")
    assert "not recorded" in page.inner_text(".picked")
    page.locator(".bar.V").nth(3).dispatch_event("click")
    assert "not recorded" not in page.inner_text(".picked")


def test_the_bars_of_a_core_that_was_not_recorded_say_how_to_record_it(report_of):
    refused, bars = refused_bars(report_of("run TWICE --shape 400 --core-order 2")[1])
    assert refused == ["The steps of core 0 were not recorded. For them, run with --core-order 0."] * bars
    assert not refused_bars(report_of("run TWICE --shape 400 --core-order 0")[1])[0]


def test_a_click_beside_a_thin_bar_opens_it(show, twice):
    page = show(twice.run(X[:100], timing=True))
    last = page.locator(".bar.S").last
    last.scroll_into_view_if_needed()
    box = last.bounding_box()
    page.mouse.click(box["x"] + box["width"] + 4, box["y"] + 10)
    assert step_number(page) == 47
    assert in_view(page, ".counter")


def test_neighbouring_values_print_apart_and_show_their_bits(show):
    def kernel():
        pipe, space = ac.TPipe(), ac.TBuf()
        pipe.InitBuffer(space, 32)
        ac.Duplicate(space.Get(np.float32), 1.25, 8)
        ac.Adds(space.Get(np.float32), space.Get(np.float32), 2.0**-23, 8)

    page = show(npusim.launch(kernel))
    page.click("[data-go=last]")
    was, now = (page.locator(f".values .{style}").first for style in ("old", "changed"))
    assert (was.inner_text(), was.get_attribute("title")) == ("1.25", "0x3FA00000")
    assert (now.inner_text(), now.get_attribute("title")) == ("1.2500001", "0x3FA00001")


def test_the_keys_work_without_a_click(show, twice):
    page = show(twice.run(X[:100], timing=True))
    first = step_number(page)
    page.keyboard.press("ArrowRight")
    assert step_number(page) == first + 1
    page.keyboard.press("ArrowLeft")
    for key in ("Tab", "Tab", "Tab", "ArrowDown", "End"):  # past the zoom buttons, and from MTE2 to V
        page.keyboard.press(key)
    assert page.text_content(".bar:focus").startswith("Muls")
    assert step_number(page) == first
    page.keyboard.press("Enter")
    assert step_number(page) == 3 + 3 * 11 + 6  # the fourth tile's sixth call
    page.keyboard.press("ArrowRight")
    assert page.inner_text(".detail b") == "EnQue"


def test_a_chain_lists_its_kernels_and_opens_the_slowest(show):
    run = npusim.run_operator("std_mean", timing=True)
    fastest, slowest = sorted(run.steps, key=lambda step: step.time_us)
    page = show(run)
    assert in_view(page, ".kernels")
    assert re.search(f"{slowest.name}\\s+≈ {slowest.time_us:.3g} µs", page.inner_text(".kernels .slowest"))
    assert slowest.name in page.inner_text(".launch[open] > summary")
    page.click(f".kernels button:has-text('{fastest.name}')")
    assert in_view(page, f".launch[open] > summary:has-text('{fastest.name}')")


def test_zooming_keeps_the_middle_and_refines_the_ticks(show, atan_grad):
    page = show(atan_grad)
    middle, spacings = (atan_grad.timeline.start_us + atan_grad.timeline.end_us) / 2, []
    for _ in range(4):
        ticks = [float(text.split()[0]) for text in page.locator("text.tick").all_text_contents()]
        spacings.append(ticks[1] - ticks[0])
        assert len(ticks) >= 3
        assert (ticks[0] + ticks[-1]) / 2 == pytest.approx(middle, abs=spacings[-1])
        page.dblclick("[data-zoom='2']")
    assert all(finer < coarser for coarser, finer in itertools.pairwise(spacings))


def test_stepping_brings_the_marked_bar_into_view(show, atan_grad):
    page = show(atan_grad)
    page.click("[data-zoom='2']", click_count=4)
    frame = page.locator(".timeline .scroll").bounding_box()
    for way in ("last", "back", "back", "first"):
        page.click(f"[data-go={way}]")
        bar = page.locator(".bar.current").bounding_box()
        assert frame["x"] - 2 <= bar["x"] + bar["width"] / 2 <= frame["x"] + frame["width"]


def test_the_figures_are_those_that_were_judged(show, atan_grad):
    page, accuracy = show(atan_grad), atan_grad.accuracy["dx"]
    shown = float(re.search(r"ok · MERE \S+ · MARE (\S+)", page.inner_text(".accuracy"))[1])
    assert shown < 10 * 2**-10 < accuracy.mare
    assert f"MARE is {accuracy.mare:.2e}" in page.inner_text(".accuracy")
    assert "DeQue of 'x' (buffer 0), until its EnQue" in page.locator(".waits .reason").all_inner_texts()
    assert "published ascend910b timings" in page.inner_text(".timeline")


def test_a_vector_function_shows_its_registers_and_masks(report_of):
    _, page = report_of(f"run {ROOT}/examples/atan_grad_registers.py --soc ascend950 --shape 20")
    assert not refused_bars(page)[0]
    page.locator(".steps .inner", has_text="Adds").click()
    assert "mask (20 set)" in page.inner_text(".values")
    assert page.text_content(".bar.current").startswith("vector function")
    assert "← x_queue" in page.locator(".steps .inner", has_text="LoadAlign").first.inner_text()
    assert "→ dx_queue" in page.locator(".steps .inner", has_text="StoreAlign").inner_text()


def test_a_jupyter_kernel_shows_a_run_as_its_report(show, tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    manager = pytest.importorskip("jupyter_client.manager")
    for name in ("JUPYTER_DATA_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    cell = f"import npusim\nnpusim.run_operator({str(ROOT / 'tests/report/toy_ops.py:twice')!r}, timing=True)"
    messages = []
    with manager.run_kernel() as client:
        reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok"
    (shown,) = (message["content"]["data"] for message in messages if message["msg_type"] == "execute_result")
    assert shown["text/plain"] == "<Run of twice on Ascend910B1: ok>"
    frame = show(shown["text/html"]).frame_locator("iframe")
    assert frame.locator(".verdict b").inner_text() == "PASSED"
    frame.locator(".bar.V").first.dispatch_event("click")
    assert "ac.Muls" in frame.locator(".stepper .here").inner_text()
