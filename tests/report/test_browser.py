"""The report in a real browser. Every page is a local file."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import npusim

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")

X = np.arange(250, dtype=np.float32)
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
MARKUP = "</script><img src=x onerror=window.ran=1><!--&amp;"


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some runs, or a text. The page must raise no error and fetch nothing."""
    page, problems = browser.new_page(viewport={"width": 1100, "height": 800}), []
    path = tmp_path / "report.html"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))

    def opened(content):
        if isinstance(content, str):
            path.write_text(f'<meta charset="utf-8">{content}', encoding="utf-8")
        else:
            npusim.save_report(content, path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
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
