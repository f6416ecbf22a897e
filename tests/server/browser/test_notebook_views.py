"""The views as Jupyter shows them: in a page with no policy that would stop a stray script."""

import re

import pytest
from playwright.sync_api import expect

import kglink

TEXT = "🎉👩‍🔬 <script>window.ran = 6</script> Quuxly & Acme Works"
LABEL = "<script>window.ran = "


def show(page, view, style=""):
    page.set_content(f'<!doctype html><body style="{style}">{view._repr_html_()}')


def test_markup_stays_text_in_every_view(page, shop):
    result = shop.link(TEXT, mentions=[(37, 43), (46, 56)], threshold=0)
    show(page, result)
    assert page.text_content(".kg-text") == TEXT
    expect(page.locator(".kg-text mark")).to_have_text(["Quuxly", "Acme Works"])
    iri, kg = result[0].iri, shop.kg
    views = result, result[0], result[0].explain(), result.to_networkx()
    for view in (*views, kg.entity(iri), kg.search("Quuxly"), kg.subgraph(iri), kg):
        show(page, view)
        expect(page.locator(".kg")).to_contain_text(LABEL)
        for node in page.locator(".node").all():
            node.dispatch_event("click")
        expect(page.locator(".kg :is(script, img, a[href^=javascript])")).to_have_count(0)
        assert page.evaluate("window.ran") is None


def test_a_neighbourhood_answers_the_pointer(page, linker):
    show(page, linker.kg.subgraph("wd:Q7186"))
    warsaw, radium = (page.locator(".node", has_text=name) for name in ("Warsaw", "radium"))
    warsaw.click()
    page.mouse.move(0, 0)
    expect(radium).to_have_class("node faded")
    expect(page.locator(".edge.lit", has_text="place of birth")).to_have_count(1)
    expect(page.locator("figcaption a")).to_have_attribute("href", re.compile("/Q270$"))
    warsaw.click()
    page.mouse.move(0, 0)
    expect(radium).to_have_class("node")


def test_a_sentence_s_graph_joins_its_candidates(page):
    show(page, kglink.link("Marie Curie was born in Warsaw", "demo"))
    page.click("summary:text('connected')")
    expect(page.locator(".edge text", has_text="place of birth")).to_be_visible()


@pytest.mark.parametrize("colour", ["rgb(20, 20, 20)", "rgb(240, 240, 240)"])
def test_views_take_the_theme_s_colour(page, linker, colour):
    show(page, linker.kg.entity("wd:Q7186"), f"color: {colour}")
    expect(page.locator(".node text").first).to_have_css("fill", colour)
    expect(page.locator("svg > rect")).to_have_css("fill", "none")
    show(page, linker.link("Marie Curie"), f"color: {colour}")
    expect(page.locator(".kg-text mark")).to_have_css("color", colour)


def test_without_styles_and_scripts_a_view_still_shows(page, linker):
    views = linker.link("🎉 off to Lisbon"), linker.kg.subgraph("wd:Q7186")
    html = "".join(view._repr_html_() for view in views)
    page.set_content(re.sub(r'<(style|script)>.*?</\1>| (style|class)="[^"]*"', "", html))
    expect(page.locator("p mark")).to_have_text("Lisbon")
    expect(page.locator("summary")).to_contain_text("capital of Portugal")
    assert page.eval_on_selector("img", "image => image.naturalHeight") > 200
