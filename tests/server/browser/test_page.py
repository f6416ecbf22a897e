import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from kglink.server.settings import Limits


@pytest.fixture
def site(tmp_path):
    """The origin of another site."""
    (tmp_path / "index.html").write_text("<!doctype html><body>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_typing_shows_links_candidates_and_reasons(page, serve, linker):
    page.goto(serve(linker, token="s3cret") + "/token/s3cret/")
    page.fill("textarea", "🎉👩‍🔬 off to Cambridge, then Lisbon")
    expect(page.locator(".kg-text mark")).to_have_text(["Cambridge", "Lisbon"])
    cambridge, lisbon = page.locator(".kg-body").all()[:2]
    expect(cambridge.locator(".kg-rows")).to_contain_text("Cambridge, Massachusetts")
    expect(cambridge.locator(".kg-total")).to_be_visible()
    expect(lisbon).to_be_hidden()
    page.click(".kg-text mark:text('Lisbon')")
    expect(lisbon.locator(".kg-type")).to_be_visible()


def test_markup_stays_text(page, shop_url):
    page.goto(shop_url)
    markup = "<script>window.ran = 6</script> <img src=x onerror='window.ran = 7'>"
    for text, shown in ((markup, markup), ("Quuxly", '"><script>window.ran = 4</script>')):
        page.fill("textarea", text)
        expect(page.locator("main")).to_contain_text(shown)
        expect(page.locator("main :is(script, img, a[href^=javascript])")).to_have_count(0)


def test_an_example_from_right_to_left(page, url):
    page.goto(url)
    page.locator("nav button").last.click()
    expect(page.locator(".kg-text")).to_have_css("direction", "rtl")


def test_a_refusal_is_shown(page, serve, linker):
    page.goto(serve(linker, limits=Limits(text_length=5)))
    page.fill("textarea", "Lisbon")
    expect(page.get_by_role("alert")).to_contain_text("The limit is 5 characters")


def test_only_an_allowed_site_can_read_the_graph(page, site, serve, shop, shop_url):
    read = "url => fetch(url + '/reconcile/suggest/entity?prefix=zorb').then(r => r.text(), String)"
    embed = """url => new Promise(onload => document.body.append(
        Object.assign(document.createElement("iframe"), {src: url, onload})))"""
    preview = "/reconcile/entity?id=http://shop.example/kg#old"  # as OpenRefine writes it
    allowing = serve(shop, origins=(site,))
    page.goto(site)
    assert "Zorblat" in page.evaluate(read, allowing)
    assert "Failed to fetch" in page.evaluate(read, shop_url)
    for server in (shop_url, allowing):
        page.evaluate(embed, server + preview)
    expect(page.frame_locator("iframe >> nth=1").locator("body")).to_contain_text("ZB-1001")
    assert "Zorblat" not in page.frames[1].content()
