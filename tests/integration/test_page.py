"""The page in Chromium, served by a real worker with the starter bundle and a token."""

import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import msgspec
import pytest
from playwright.sync_api import expect

from reviewpulse import Review
from reviewpulse.records.topic import Topic, TopicWord
from reviewpulse_stream.demo import SAMPLE
from reviewpulse_stream.demo.replay import moved_to
from tests.browser import chromium
from tests.integration.workers import REAL, Pipeline

pytestmark = pytest.mark.kafka

TOKEN = "a token for the tests"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
PRODUCT = f"{MARKUP}&id=#?/"

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def stream(kafka, tmp_path_factory):
    """The demo's story, sent all at once."""
    name = f"page-{uuid.uuid4().hex[:8]}"
    sample = [msgspec.json.decode(line, type=Review) for line in SAMPLE.read_bytes().splitlines()]
    sample = moved_to(datetime.now(UTC), sample, timedelta(hours=1))
    with Pipeline(kafka, name, tmp_path_factory.mktemp("page")) as stream:
        stream.start(REAL, page_token=TOKEN, partitions=1).wait_until_ready()
        stream.send(*map(msgspec.json.encode, sample))
        stream.drain()
        yield stream


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser, stream):
    """Not signed in. Any script error, or request to another server, fails the test."""
    address = f"http://127.0.0.1:{stream.workers[0].port}"
    with browser.new_context(base_url=address) as context:
        page, errors, requests = context.new_page(), [], []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert errors == []
    assert all(url.startswith(f"{address}/") and "token" not in url for url in requests)


@pytest.fixture
def page(visitor):
    assert visitor.request.post("/page/sign-in", data={"token": TOKEN}).ok
    return visitor


def product_view(product):
    return f"/#/product?{urlencode({'id': product})}"


def test_a_shared_link_leads_through_the_sign_in(visitor, stream):
    assert visitor.goto(product_view("willow-kettle")).status == 401
    box = visitor.get_by_label("page_token")
    box.fill("not the token at all")
    box.press("Enter")
    expect(visitor.get_by_text("That is not this pipeline's token.")).to_be_visible()
    box.fill(TOKEN)
    box.press("Enter")
    expect(visitor.get_by_role("heading", name="willow-kettle")).to_be_visible()
    visitor.get_by_role("button", name="Sign out").click()
    expect(box).to_be_visible()
    assert TOKEN not in stream.workers[0].log


def test_the_battery_story_leads_from_its_alerts_to_its_reviews_and_back(page):
    page.goto("/")
    expect(page.locator(".alert.safety mark.danger")).to_contain_text(["鼓包"])
    expect(page.locator("tbody tr").first).to_contain_text("Battery")
    page.locator(".alert.shift", has_text="aurora-phone").get_by_text("Read the reviews").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("aurora-phone")
    page.get_by_text("Show more reviews").click()
    complaints = int(page.locator(".figures dd").first.inner_text())
    assert complaints > 20
    expect(page.locator(".review")).to_have_count(complaints)
    review = page.locator(".review", has_text="续航太烂")
    expect(review.locator("mark.aspect")).to_have_text("续航")
    expect(review.locator("mark.opinion.negative")).to_have_text("太烂")

    page.go_back()
    expect(page.locator(".review")).to_have_count(20)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_contain_text("open alerts")


def test_a_product_is_found_by_keyboard_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/")
    expect(page.locator(".alert").first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("KETT")
    expect(page.get_by_role("option")).to_contain_text(["willow-kettle"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("willow-kettle")
    expect(page.locator(".review").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_and_script_show_as_text(page, stream, kafka):
    def shows_as_text(selector):
        expect(page.locator(selector, has_text=MARKUP).first).to_be_visible()
        assert page.locator("body script, main img, #matches img").count() == 0

    text = f"{MARKUP} 用了三天，充电的时候电池突然冒烟了，质量太差了，客服的态度也很差，不要买。"
    stream.send({"id": MARKUP, "product_id": PRODUCT, "category": MARKUP, "text": text})
    names = {"language": "en", "category": MARKUP, "name": MARKUP, "words": [TopicWord(MARKUP, 1)]}
    numbers = dict.fromkeys(["id", "membership", "level", "relative_level", "share", "trend"], 1)
    lists = {name: [] for name in ("aspects", "opinions", "pairs", "emerging_words")}
    topic = Topic(polarity="negative", emerging=True, **names, **numbers, **lists)
    kafka.produce(f"{stream.name}.topics", [{"key": "k", "value": msgspec.json.encode(topic)}])

    page.goto("/")
    for part in (".alert h3", ".alert .text", "td a", ".topic h3", ".topic .note", ".topic .chip"):
        shows_as_text(part)
    page.get_by_label("A review to try").fill(text)
    page.get_by_role("button", name="Analyse").click()
    shows_as_text(".outcome .text")
    page.get_by_label("Find a product").fill("<img")
    shows_as_text("#matches a")
    page.locator("#matches a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(PRODUCT)
    expect(page.locator(".review .text")).to_have_text(text)
    shows_as_text(".review .note")


def test_a_review_is_masked_and_its_old_text_goes_when_it_is_edited_or_deleted(page, stream):
    review = {"id": "changing", "product_id": "lamp"}
    stream.send(review | {"text": "😀𠮷 屏幕很清晰，但是电池冒烟了，请打13800138000"})
    page.goto(product_view("lamp"))
    shown = page.locator(".review .text")
    expect(shown).to_have_text("😀𠮷 屏幕很清晰，但是电池冒烟了，请打***********")
    expect(shown.locator("mark.aspect").first).to_have_text("屏幕")
    expect(page.locator(".alert .text")).to_contain_text("冒烟")
    assert "13800138000" not in page.content()

    stream.send(review | {"text": "物流很快"})
    expect(shown).to_have_text("物流很快")
    expect(page.locator("main")).not_to_contain_text("冒烟")
    stream.send({"id": "changing", "deleted": True})
    expect(page.get_by_text("No such review")).to_be_visible()
    expect(page.get_by_text("No votes in this period")).to_be_visible()


def test_overlapping_spans_keep_the_text_whole(page):
    page.goto("/")
    pieces = page.evaluate(
        """async () => {
          const { marked } = await import("./page/highlight.js");
          const spans = [[[1, 4], "a"], [[3, 6], "b"], [[3, 4], "c"], [null, "d"]];
          const { childNodes } = marked("😀a😀bc😀d", spans);
          return [...childNodes].map((node) => [node.textContent, node.className ?? null]);
        }"""
    )
    assert pieces == [["😀", None], ["a😀", "a"], ["b", "a b c"], ["c😀", "b"], ["d", None]]


def test_a_tried_review_is_analysed(page):
    page.goto("/")
    box = page.get_by_label("A review to try")
    box.fill("包装很精致，续航太差")
    box.press("Enter")
    expect(page.locator(".outcome .chip")).to_have_text(["+ Packaging 包装", "− Battery 电池"])


def test_the_last_day_stands_in_while_a_long_period_is_read(page):
    half_read = {"loading": True, "progress": 0.5, "error": None}
    page.route("**/product.json?days=7&*", lambda route: route.fulfill(json=half_read))
    page.goto(product_view("willow-kettle"))
    expect(page.get_by_text("Only the last 24 hours so far")).to_contain_text("50%")
    expect(page.locator(".figures")).to_be_visible()


def test_figures_are_marked_while_the_worker_does_not_answer(page):
    page.goto("/")
    expect(page.locator(".alert").first).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#status")).to_have_text("Offline")
    expect(page.locator(".warning").first).to_contain_text("may be out of date")
    page.context.set_offline(False)
    expect(page.locator(".warning:visible")).to_have_count(0)
