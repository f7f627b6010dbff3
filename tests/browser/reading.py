"""What must hold for every report, on a desktop, on a phone and on paper."""

import shutil
from urllib.parse import unquote

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
A4 = {"width": 688, "height": 1016}  # within the margins
TALLEST_FIGURE = 1500

_LAYOUT = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const width = document.documentElement.clientWidth;
    const cells = all("td").filter(cell => cell.checkVisibility());
    const isCut = cell => cell.getBoundingClientRect().right
        > cell.closest(".frame").getBoundingClientRect().right + 1;
    return {
        overflow: document.documentElement.scrollWidth - width,
        answer: document.querySelector("#answer").getBoundingClientRect().top,
        numbers: cells.filter(cell => cell.dataset.order).length,
        cut: cells.filter(isCut).map(cell => cell.closest("section").id),
        silent: all(".table").filter(table => table.querySelector("tr[hidden]")
            && table.checkVisibility() && !table.querySelector(".count").checkVisibility()).length,
    };
}"""
_FIGURES = "images => images.map(i => [i.alt, i.naturalWidth, Number(i.getAttribute('height'))])"


def check_report(page, folder):
    address, requests, faults = (folder / "report.html").resolve().as_uri(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))  # such as a blocked request
    page.set_viewport_size(DESKTOP)
    page.goto(address)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        _check_layout(page, size)
    page.set_viewport_size(A4)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    _check_layout(page, A4)
    for title, width, height in page.eval_on_selector_all("figure img", _FIGURES):
        assert width > 0, title
        assert height <= TALLEST_FIGURE, title
    for link in page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"):
        assert page.locator(link).count() if link[0] == "#" else (folder / unquote(link)).is_file()
    assert {url for url in requests if not url.startswith("data:")} == {address}
    assert not faults


def check_if_chromium_is_there(request, folder):
    """For a test that is worth running without it. Its module imports the fixture `browser`."""
    if shutil.which("chromium"):
        with request.getfixturevalue("browser").new_context() as context:
            check_report(context.new_page(), folder)


def settle(page):
    """Tables adapt in the frame after their width has changed."""
    page.evaluate(
        "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
    )


def _check_layout(page, size):
    settle(page)
    layout = page.evaluate(_LAYOUT)
    assert layout["answer"] < size["height"] / 3
    assert layout["numbers"] > 0
    assert layout["overflow"] <= 0, size
    assert not layout["cut"], size
    assert not layout["silent"]
