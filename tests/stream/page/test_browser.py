"""The page in a browser. The tests share Chromium and one worker, each with its own products."""

import asyncio
import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from reviewpulse.records.alert import Alert, Quote
from reviewpulse.records.topic import Topic, TopicPair, TopicWord
from reviewpulse.topics.report import report
from tests.browser import chromium
from tests.firefox import firefox
from tests.stream.page.shop import TOKEN, ShopAnalyzer, open_shop, review

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
LONG_ID = "acme-" + "very-long-product-identifier-" * 4
FILLER = "It came on a Tuesday in a plain brown box, and we set it up together. " * 9
CHARGE, PHONE = "battery/will_not_charge=-1", {"width": 390, "height": 800}
CHARGE_NAMES = ShopAnalyzer.taxonomy.problems["will_not_charge"]

expect.set_options(timeout=60_000)


def stock():
    """Dated evenly over the last days, so that no rate shifts."""
    kettle = {"product": "kettle", "product_name": "Willow kettle", "category": "kitchen"}
    for n in range(64):
        bad, region = n % 4 == 0 or n == 63, ("CA", "NY")[n % 4 > 0]
        text = f"k{n} {CHARGE if bad else 'battery=1'} screen=1"
        more = {"rating": 2 if bad else 5, "attributes": {"region": region}}
        yield review(f"k{n}", text, hours_ago=100 - n, **kettle, **more)
    for n in range(620):
        yield review(f"b{n}", f"b{n} noise=-1 {FILLER * (n == 0)}end", "blender", 150 - n / 5)
    texts = [
        f"{FILLER}I want a refund.",
        f"REFUND {FILLER}",
        f"{FILLER}ｒéfund! {FILLER}",
        "refund",
    ]
    for n, text in enumerate([*texts, "refunded", "電池很差"]):
        yield review(f"w{n}", text, "toaster", 3)
    for n in range(230):
        yield review(f"s{n}", "fine", f"sock-{n}", 5)
    for end in "ab":
        yield from (review(f"l{end}{n}", f"{n} screen=-1", LONG_ID + end, 9 * n) for n in range(4))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with open_shop(tmp_path_factory.mktemp("shop")) as shop:
        shop.send(*sorted(stock(), key=lambda each: each.timestamp))
        yield shop


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def window(browser, shop):
    with browser.new_context(base_url=shop.address, locale="en-GB") as context:
        context.set_default_timeout(60_000)
        assert context.request.post("/page/sign-in", data={"token": TOKEN}).ok
        yield context


@pytest.fixture
def page(window, shop):
    """Any script error, or request to another server, fails the test."""
    page, errors, requests = window.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert all(url.startswith(f"{shop.address}/") and "token" not in url for url in requests)


def view(name, **values):
    return f"/#/{name}?{urlencode(values, True)}"


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_product_has_its_problems_and_each_number_opens_its_reviews(page):
    page.goto(view("product", id="kettle"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Willow kettle")
    expect(page.locator(".figures")).to_contain_text("★ 4.2")
    row = page.locator(".problems tr", has_text=CHARGE_NAMES.en)
    expect(row).to_contain_text("27%")
    expect(row).to_contain_text("−3.0 ★")
    for link, total in [("17 of 64", 17), ("Region CA: 16 of 16", 16), ("64", 64), ("27%", 17)]:
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("main h1")).to_have_text("Reviews")
        expect(page.locator(".review")).to_have_count(total)
        page.go_back()
    row.locator("a.name").click()
    expect(page.locator("main h1")).to_have_text(CHARGE_NAMES.en)
    column = page.locator(".chart a").first
    counted = int(re.search(r"(\d+) of", column.get_attribute("title"))[1])
    column.click()
    expect(page.locator("main h1")).to_have_text("Reviews")
    expect(page.locator(".review")).to_have_count(counted)


def test_a_large_count_opens_all_its_reviews_whole(page):
    page.goto(view("product", id="blender"))
    page.get_by_role("link", name="620 of 620").first.click()
    seen = []
    for first in range(1, 620, 100):
        if seen:
            page.get_by_text("Next →").click()
        expect(page.locator(".pager")).to_contain_text(f"{first}–")
        seen += page.locator(".review .text").all_text_contents()
    assert len(set(seen)) == 620
    assert seen[-1] == f"b0 noise=-1 {FILLER}end"


def test_a_view_is_filtered_split_dated_compared_and_downloaded(page):
    page.goto(view("product", id="kettle"))
    page.get_by_role("button", name="Dates, filters").click()
    page.locator("#by").select_option("region")
    expect(page.locator(".sides th")).to_have_text(["", "NY", "CA"])
    page.locator("#where").select_option("region=CA")
    expect(page.locator(".figures dd").first).to_have_text("16")

    with page.expect_download() as workbook:
        page.get_by_role("button", name="Workbook").click()
    book = zipfile.ZipFile(io.BytesIO(workbook.value.path().read_bytes()))
    cells = b"".join(map(book.read, book.namelist())).decode(errors="replace")
    assert ("k4 battery" in cells, "k5 battery" in cells) == (True, False)
    with page.expect_download() as html:
        page.get_by_role("button", name="Report").click()
    assert "16 reviews" in html.value.path().read_text()

    page.get_by_text("Region CA ×").click()
    expect(page.locator(".figures dd").first).to_have_text("64")
    page.get_by_label("Compare with").fill("blender")
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator(".sides th")).to_have_text(["", "Willow kettle kettle", "blender"])
    page.locator(".sides").get_by_text("17 of 64").click()
    expect(page.locator(".review")).to_have_count(17)
    page.get_by_label("First day").fill("2020-01-01")
    page.get_by_label("Last day").fill("2020-12-31")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("No such review")).to_be_visible()


def test_a_word_is_found_anywhere_in_any_form_and_only_whole(page):
    page.goto(view("reviews", word="refund"))
    expect(page.locator(".total")).to_have_text("4 reviews")
    assert set(page.locator("mark.found").all_text_contents()) == {"refund", "REFUND", "ｒéfund"}
    page.keyboard.press("/")
    page.keyboard.type("电池")
    page.keyboard.press("Enter")
    expect(page.locator("mark.found")).to_have_text(["電池"])


def test_products_are_told_apart_counted_and_found_without_votes(page):
    page.set_viewport_size(PHONE)
    page.goto(view("reviews", word="none"))
    box = page.get_by_label("Find a product")
    box.fill("acme")
    names = page.locator("#matches a > span > bdi")
    expect(names).to_have_text([LONG_ID + "a", LONG_ID + "b"])
    assert names.last.bounding_box()["width"] < PHONE["width"]
    box.fill("SOCK")
    page.get_by_role("option", name="All 230 products").click()
    expect(page.locator(".pager")).to_contain_text("1–50 of 230")
    box.fill("toast")
    box.press("Enter")
    expect(page.locator("main h1")).to_have_text("toaster")
    expect(page.locator(".review")).to_have_count(6)
    assert fits(page)


def test_a_new_fire_shows_and_a_deleted_one_goes_while_text_is_selected(page, shop):
    shop.send(review("f1", "the heater caught fire yesterday", "heater"))
    page.goto("/")
    card = page.locator(".alert", has_text="heater")
    card.locator(".text").select_text()
    shop.send(review("f2", "the lamp is on fire", "lamp"))
    expect(page.locator(".alert .text").first).to_have_text("the lamp is on fire")
    assert page.evaluate("String(getSelection())").strip() == "the heater caught fire yesterday"
    shop.delete("f1", "f2")
    expect(page.locator("main")).not_to_contain_text("caught fire")


def test_a_new_fire_comes_before_old_reports_with_no_product(page, shop):
    shop.send(*(review(f"o{n}", f"old fire {n}", None, 30 + n, category=f"c{n}") for n in range(5)))
    shop.send(review("new", "a new fire", "stove"))
    page.goto("/")
    expect(page.locator(".alert").first.locator(".text")).to_have_text("a new fire")
    page.locator(".alert", has_text="old fire 0").get_by_text("Read the reviews").click()
    expect(page.locator(".review .text")).to_have_text(["old fire 0"])
    shop.delete("new", *(f"o{n}" for n in range(5)))


def test_on_a_phone_an_alert_leads_straight_to_its_reviews_whatever_the_period(page, shop):
    shop.send(review("late", "smoke and fire from the plug", "dryer", 40))
    page.set_viewport_size(PHONE)
    page.goto("/#/?days=1")
    worst = page.locator("section", has_text="Worst products").locator("tr", has_text=LONG_ID + "a")
    expect(worst.locator(".aspect")).to_have_text("Screen")
    expect(worst.locator(".aspect")).to_be_visible()
    assert fits(page)
    page.locator(".alert", has_text="dryer").get_by_text("Read the reviews").click()
    expect(page.locator(".review .text")).to_have_text("smoke and fire from the plug")
    expect(page.locator(".review")).to_be_in_viewport()
    expect(page.locator(".alert")).to_have_count(0)
    page.get_by_text("Details and actions").click()
    expect(page.locator(".review")).to_have_count(1)
    expect(page.locator(".chart a")).to_have_count(1)
    assert fits(page)
    shop.delete("late")


@pytest.mark.parametrize(
    ("button", "outcome"),
    [("Resolve", "somebody resolved it"), ("Mark as false", "marked as false")],
)
def test_an_alert_is_dealt_with(page, shop, button, outcome):
    shop.send(review(button, "fire!", button))
    (alert,) = shop.ask("alerts", product=button)["alerts"]
    page.goto(view("alert", id=alert["id"]))
    card = page.locator(".alert")
    if button == "Resolve":
        page.get_by_label("A note").fill(MARKUP)
        page.get_by_role("button", name="Acknowledge").click()
        expect(card).to_contain_text("Acknowledged")
        expect(page.locator("main")).to_contain_text(MARKUP)
        page.get_by_role("button", name="Mute for").click()
        expect(card).to_contain_text("Muted until")
    page.get_by_role("button", name=button).click()
    expect(card).to_contain_text(outcome)
    expect(page.locator(".actions")).to_have_count(0)


def test_a_proxys_error_and_a_wrong_address_get_plain_messages(page):
    page.goto("/#/?kind=foo")
    expect(page.locator(".warning").first).to_contain_text("kind=foo, which means nothing here")
    expect(page.locator("main h1")).to_contain_text("open alert")
    page.route(
        "**/*.json*", lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>")
    )
    expect(page.locator("#trouble")).to_have_text("The worker does not answer (HTTP 502).")
    expect(page.locator("#status")).to_have_text("Offline")
    expect(page.locator(".live .warning").first).to_contain_text("may be out of date")
    expect(page.locator("body")).not_to_contain_text("Gateway")


def test_edited_and_deleted_text_goes_and_does_not_come_back_with_back(page, shop):
    shop.send(review("edit", "😀𠮷 screen=1 call 13800138000", "mirror"))
    page.goto(view("product", id="mirror"))
    expect(page.locator(".review .text")).to_have_text("😀𠮷 screen=1 call ***********")
    expect(page.locator(".review mark")).to_have_text("screen=1")
    shop.send(review("edit", f"a secret {CHARGE}", "mirror"))
    expect(page.locator(".problems .text")).to_contain_text("a secret")
    page.get_by_role("link", name="Overview").click()
    shop.delete("edit")
    page.evaluate(
        """() => new MutationObserver(() => {
          const isBack = location.hash.includes("mirror");
          window.seen ||= isBack && document.querySelector("main").textContent.includes("secret");
        }).observe(document.body, { childList: true, subtree: true })"""
    )
    page.go_back()
    expect(page.get_by_text("No such review")).to_be_visible()
    assert page.evaluate("window.seen") is False


def test_a_shared_link_leads_through_the_sign_in_and_signing_out_leaves_nothing(browser, shop):
    with browser.new_context(base_url=shop.address, locale="zh-CN") as context:
        page = context.new_page()
        assert page.goto(view("product", id="kettle")).status == 401
        box = page.get_by_label("page_token")
        box.fill("not the token at all")
        box.press("Enter")
        expect(page.get_by_text("这不是本流水线的令牌。")).to_be_visible()
        box.fill(TOKEN)
        box.press("Enter")
        expect(page.locator(".problems")).to_contain_text(CHARGE_NAMES.zh)
        page.get_by_role("button", name="English").click()
        expect(page.locator(".problems")).to_contain_text(CHARGE_NAMES.en)
        expect(page).to_have_title("Willow kettle · ReviewPulse")

        cookies = context.cookies()
        with page.expect_response(lambda response: response.status == 401):
            page.get_by_role("button", name="Sign out").click()
        expect(box).to_be_visible()
        assert "kettle" not in page.title() + page.url + page.content()
        context.add_cookies(cookies)
        assert context.request.get("/page/alerts.json").status == 401


def a_topic(**fields):
    numbers = dict.fromkeys(["id", "membership", "level", "relative_level", "share", "trend"], 1)
    lists = {name: [] for name in ("words", "aspects", "opinions", "pairs", "emerging_words")}
    return Topic(
        **{"language": "en", "polarity": "negative", "emerging": True} | numbers | lists | fields
    )


def test_markup_and_script_show_as_text(page, shop):
    def shows_as_text(selector):
        expect(page.locator(selector, has_text=MARKUP).first).to_be_visible()
        assert page.locator("body script, main img, #matches img").count() == 0

    product, text = f"{MARKUP}&id=#?/", f"{MARKUP.replace('=', ':')} fire {CHARGE}"
    named = {"product_name": MARKUP, "category": MARKUP, "attributes": {"region": MARKUP}}
    shop.send(review(MARKUP, text, product, **named))
    shop.publish(
        "topics", b"k", a_topic(category=MARKUP, name=MARKUP, words=[TopicWord(MARKUP, 1)])
    )
    now = datetime.now(UTC) + timedelta(minutes=1)
    alert = Alert(
        id="m", kind="safety", product_id=product, category="c", group=MARKUP, summary=MARKUP,
        timestamp=now, since=now, quotes=[Quote(MARKUP, product, now, MARKUP, (0, 0))],
    )  # fmt: skip
    shop.publish("alerts", b"m", alert)

    page.goto("/")
    for part in (
        ".alert h3",
        ".alert .text",
        ".summary",
        ".topic h3",
        ".topic .note",
        ".topic .chip",
    ):
        shows_as_text(part)
    page.get_by_label("A review to try").fill(text)
    page.get_by_role("button", name="Analyse").click()
    expect(page.locator(".outcome .text")).to_have_text(text)
    page.get_by_label("Find a product").fill("&id=#")
    shows_as_text("#matches a")
    page.locator("#matches a").first.click()
    expect(page.locator("main h1")).to_have_text(MARKUP)
    expect(page.locator(".review .text")).to_have_text(text)
    shows_as_text(".review .note")


def test_overlapping_spans_keep_the_text_whole(page):
    page.goto(view("search", q="none"))
    pieces = page.evaluate(
        """async () => {
          const { marked } = await import("./page/highlight.js");
          const spans = [[[1, 4], "a"], [[3, 6], "b"], [[3, 4], "c"], [null, "d"]];
          const { childNodes } = marked("😀a😀bc😀d", spans);
          return [...childNodes].map((node) => [node.textContent, node.className ?? null]);
        }"""
    )
    assert pieces == [["😀", None], ["a😀", "a"], ["b", "a b c"], ["c😀", "b"], ["d", None]]


def test_the_newest_day_stands_in_while_an_empty_disk_is_filled(page, shop):
    day = shop.ask("overview", days=1) | {"partial": 0.5}
    half_read = {"loading": True, "progress": 0.5, "error": None}
    stored = re.compile(r"(overview|report|problems)\.json")
    page.route(stored, lambda route: route.fulfill(json=half_read))
    page.route(
        re.compile(r"overview\.json.*days=1"), lambda route: route.fulfill(body=json.dumps(day))
    )
    page.goto("/")
    expect(page.get_by_text("Only the last 24 hours so far").first).to_contain_text("50%")
    expect(page.locator(".figures dd").first).to_have_text(str(day["reviews"]))
    expect(page.get_by_text("Reading from Kafka… 50%")).to_be_visible()


def test_a_backlog_is_shown_with_its_rate_and_time(page, shop):
    backlog = {"reviews": 90_000, "per_second": 300.2, "seconds_left": 300}
    about = json.loads(shop.fetch("/page/about.json")) | {"backlog": backlog}
    page.route(re.compile(r"about\.json"), lambda route: route.fulfill(json=about))
    page.goto(view("search", q="kettle"))
    expect(page.locator("#trouble")).to_have_text(
        "90,000 reviews wait at this worker, which reads 300 a second. It needs about 5 min."
    )


def test_the_main_path_in_firefox(shop, tmp_path):
    async def visit():
        async with firefox(tmp_path) as tab:
            await tab.goto(shop.address)
            await tab.click("#token")
            await tab.type(f"{TOKEN}\n")
            await tab.find(".problems tr", CHARGE_NAMES.en)
            await tab.click("#search input")
            await tab.type("willow")
            await tab.click("#matches a", "Willow kettle")
            await tab.click(".votes a.number", "17 of 64")
            await tab.find(".total", "17 reviews")
            await tab.click("#home")
            await tab.click(".alert h3 a", "foxlamp")
            await tab.click("button", "Acknowledge")
            await tab.find(".alert", "Acknowledged")
            await tab.click("#language")
            await tab.click("#sign-out", "退出")
            await tab.find("#sign-in h1", "登录")
            assert tab.errors == []

    shop.send(review("fox", "it caught fire", "foxlamp"))
    # Playwright's loop may be running in this thread.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, visit()).result()
    shop.delete("fox")


def test_the_report_of_topics_fits_a_phone(page):
    words = [TopicWord("unbreakable" * 3, 0.1)] * 10
    pairs = [TopicPair("battery compartment", "not dependable", 0.1, -0.5)] * 6
    topic = a_topic(
        category="phone", name="battery · " * 3, aspects=words, opinions=words, pairs=pairs
    )
    page.set_viewport_size(PHONE)
    page.set_content(report([topic], "1 topic"))
    assert fits(page)
