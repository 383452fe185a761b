import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route

from runbook_core.web import report_page

MARKUP = '"><img src=x onerror=alert(1)></title></pre><script>alert(2)</script>'
SHOWN_AS = {
    MARKUP: MARKUP,
    "../../metrics": "../../metrics",
    "..": "..",
    "a&job=b#c+d %2F|\\": "a&job=b#c+d %2F|\\",
    "{{ 7 * 7 }}": "{{ 7 * 7 }}",
    "nul\0\r\n": "nul\\x00\\r\\n",
    "lone\ud800": "lone\\ud800",
    "\u202eright": "\\u202eright",
    "שלום 東京 🙂": "שלום 東京 🙂",
}

LOWEST_CONTRAST = """() => {
  const light = color => {
    const [r, g, b] = color.match(/[\\d.]+/g).map(v => v / 255).map(v => ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = e => {
    const color = getComputedStyle(e).backgroundColor;
    return color.startsWith("rgba") ? behind(e.parentElement) : color;
  };
  const texts = [...document.querySelectorAll("body *")].filter(e => e.firstChild?.nodeValue?.trim());
  const ratios = texts.map(e => light(getComputedStyle(e).color) / light(behind(e)));
  return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture
def troubled(world):
    """The last report of a job whose odd ids are all in quarantine, with markup in their errors."""
    world.count_items(30)
    world.ids += SHOWN_AS
    world.break_items(*SHOWN_AS, error=ValueError(MARKUP + "\0\udfff"))
    return world.nights(world.job("a/b: c", attempts=1, trial_after=100, owner=MARKUP), 3)[-1]


def test_odd_ids_and_errors_stay_text_and_their_links_work(troubled, world, serve, page):
    requests = []
    page.on("request", lambda request: requests.append(request.resource_type))
    page.goto(serve(world.ledger))
    page.get_by_role("link", name="a/b: c").click()
    rows = page.locator(".grid th[scope=row] a").evaluate_all("links => links.map(a => [a.textContent, a.href])")
    report = page.locator("#runs a").first.evaluate("a => a.href")
    assert page.locator("img, script").count() == 0
    assert {text for text, _ in rows[: len(SHOWN_AS)]} == set(SHOWN_AS.values())
    for text, address in rows[: len(SHOWN_AS)]:
        page.goto(address)
        assert page.locator("h1 bdi").text_content() == text
        assert MARKUP in page.locator("pre").first.text_content()
        assert page.locator(".fix code").first.text_content().startswith("runbook release 'a/b: c' ")
    page.goto(report)
    page.get_by_role("link", name="lone\\ud800").first.click()
    assert page.locator("h1 bdi").text_content() == "lone\\ud800"
    assert set(requests) == {"document"}


def test_the_keyboard_alone_finds_an_item_in_a_frame_under_a_prefix(world, serve, page):
    def host_app(pages):
        frame = HTMLResponse('<link rel=icon href="data:,"><iframe src="/a/b/" width=1000 height=600></iframe>')
        return Starlette(routes=[Route("/", frame), Mount("/a/{part}", pages)])

    def tab_to(selector):
        frame.wait_for_selector(selector)
        for _ in range(25):
            page.keyboard.press("Tab")
            if frame.locator(f"{selector}:focus-visible").count():
                return
        pytest.fail(f"Tab never reached {selector}")

    world.break_items(7)
    world.night(world.job())
    page.goto(serve(world.ledger, host_app))
    frame = page.frames[1]
    for selector, typed in (("h2 a", ""), ("[name=q]", "7"), (".grid th[scope=row] a", "")):
        tab_to(selector)
        page.keyboard.type(typed)
        with frame.expect_navigation():
            page.keyboard.press("Enter")
    assert frame.url.endswith("/a/b/item?job=usage&item=7")
    assert "PermissionError: denied" in frame.inner_text("main")


def test_every_page_fits_a_phone_and_is_legible_in_light_and_dark(troubled, world, serve, page):
    url, job = serve(world.ledger), "job=a/b: c"
    page.set_viewport_size({"width": 340, "height": 700})
    backgrounds = set()
    for address in ("", f"job?{job}", f"run?{job}&run={troubled.run_id}", f"item?{job}&item=.."):
        page.goto(url + address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5, (address, scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_report_is_one_file_that_needs_nothing_else(troubled, page, tmp_path):
    file, requests = tmp_path / "report.html", []
    file.write_text(report_page(troubled), encoding="utf-8")
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    assert requests == [file.as_uri()]
    assert page.locator("a, img, script").count() == 0
    assert set(page.locator("bdi").all_text_contents()) == {*SHOWN_AS.values(), *map(str, range(1, 31))}
    assert "runbook release" in page.inner_text("main")
    assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
