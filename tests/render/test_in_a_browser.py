"""A reviewer at work in the page from disk: with a mouse, a keyboard or a finger, and with no script."""

import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tests.render.browser import accessibility_faults, opened, page_faults


@pytest.fixture(scope="class", params=[1280, 390])
def without_scripts(stored, request):
    with opened(stored.html_path, request.param) as (page, _):
        yield page


@pytest.fixture(scope="class", params=[1280, 390])
def with_scripts(stored, request):
    with opened(stored.html_path, request.param, scripts=True) as (page, _):
        yield page


def follow(page, link):
    """The element that a link leads to by keyboard, once it is seen to be in view and marked."""
    link.press("Enter")
    target = page.locator(":target")
    assert 0 <= target.bounding_box()["y"] < page.viewport_size["height"]
    assert target.evaluate("target => getComputedStyle(target).outlineStyle") == "dashed"
    return target


def saved(page, table):
    with page.expect_download() as download:
        table.locator("a[download]").press("Enter")
    return pd.read_csv(download.value.path())


class TestWithoutScripts:
    def test_rules_findings_headlines_and_features_lead_to_their_own_evidence(self, without_scripts):
        page = without_scripts
        for link, tag, text in (
            (page.locator(".tile a", has_text="ROC AUC"), "TR", "ROC AUC"),
            (page.locator("#policy tr", has_text="ranks").locator("a"), "TR", "ROC AUC"),
            (page.locator("#policy tr", has_text="debt-hurts").locator("a"), "DIV", "The effect of Debt ($)"),
            (page.locator("td a", has_text="Debt ($)").first, "DIV", "The effect of Debt ($)"),
        ):
            target = follow(page, link)
            assert target.evaluate("target => target.tagName") == tag
            assert text in target.inner_text()
        assert "=1+1" in follow(page, page.locator(".opening .finding.serious a").first).inner_text()
        page.get_by_role("link", name="Top").press("Enter")
        assert page.locator("h1").bounding_box()["y"] > 0

    def test_a_table_is_saved_as_numbers(self, without_scripts, applicants):
        model, frame = applicants
        table = saved(
            without_scripts, without_scripts.locator("#performance .table", has_text="ROC AUC").first
        )
        row = table[table.iloc[:, 0].str.startswith("ROC AUC")].iloc[0]
        expected = roc_auc_score(frame["y"], model.decision_function(frame[["income", "debt"]]))
        assert row["Model (lower)"] < row["Model"] == pytest.approx(expected, abs=1e-9)

    def test_every_figure_has_its_numbers_and_every_table_its_file(self, without_scripts):
        page = without_scripts
        assert page.locator("figure").count() == page.locator("figure:has(table)").count() > 3
        assert page.locator(".table").count() == page.locator(".table > a[download]").count()
        figure = page.locator("#importance figure").first
        figure.locator("summary").press("Enter")
        assert set(saved(page, figure.locator(".table").first).iloc[:, 0]) == {"income", "Debt ($)"}

    def test_no_number_is_cut_and_figures_can_be_read(self, without_scripts):
        cut = """() => {
          for (const details of document.querySelectorAll("details")) details.open = true;
          return [...document.querySelectorAll(".table, td, .drawing")]
            .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.innerText);
        }"""
        assert without_scripts.evaluate(cut) == []
        # Text of 8 points, drawn at 190 dots an inch.
        heights = "images => images.map(image => 8 / 72 * 190 * image.width / image.naturalWidth)"
        assert min(without_scripts.locator("figure img").evaluate_all(heights)) > 8.9


class TestWithScripts:
    def test_a_value_is_read_by_keyboard_and_by_pointing_at_where_it_is_drawn(self, with_scripts, stored):
        page, figure = with_scripts, with_scripts.locator("#importance figure").first
        drawing, tip = figure.locator(".drawing"), figure.locator(".value-tip")
        drawing.scroll_into_view_if_needed()
        drawing.press("ArrowRight")
        drawing.press("ArrowRight")
        second = stored.tables["importance.features"].iloc[1]
        assert stored.label(second["feature"]) in (said := tip.inner_text())
        assert f"{second['ratio']:.3f}" in said
        ring = figure.locator(".point").bounding_box()
        drawing.press("Escape")
        assert tip.inner_text() == ""
        point = page.touchscreen.tap if page.viewport_size["width"] < 600 else page.mouse.move
        point(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
        assert tip.inner_text() == said

    def test_a_table_sorts_both_ways_and_back(self, with_scripts):
        table = with_scripts.locator("#fairness .table:not(figure *)", has_text="Selection rate").first
        column = [text.strip() for text in table.locator("th").all_inner_texts()].index("Selection rate")

        def rates():
            cells = table.locator(f"td:nth-child({column + 1})").all_inner_texts()
            return [float(cell.partition("%")[0]) for cell in cells]

        first = rates()
        for expected in (sorted(first), sorted(first, reverse=True), first):
            table.locator("th button").nth(column).press("Enter")
            assert rates() == expected

    @pytest.mark.parametrize("rule", ["ranks", "debt-hurts"])
    def test_back_is_one_tab_away_and_returns_the_focus_to_the_link(self, with_scripts, stored, rule):
        page = with_scripts
        page.goto(stored.html_path.as_uri())
        link, back = page.locator("#policy tr", has_text=rule).locator("a"), page.locator(".way-back button")
        # By the button, and then by the browser's own Back.
        for go_back in (lambda: page.keyboard.press("Enter"), page.go_back):
            expect(follow(page, link)).to_be_focused()
            page.keyboard.press("Tab")
            expect(back).to_be_focused()
            go_back()
            expect(link).to_be_focused()
            expect(link).to_be_in_viewport()
            expect(back).to_be_hidden()

    def test_tab_goes_on_from_the_place_that_a_link_led_to(self, with_scripts):
        page = with_scripts
        target = follow(page, page.locator("#policy tr", has_text="debt-hurts").locator("a"))
        expect(target).to_be_focused()
        for key in ("Tab", "Shift+Tab"):
            page.keyboard.press(key)
        expect(target).to_be_focused()
        for key in ("Tab", "Tab"):
            page.keyboard.press(key)
        assert target.evaluate("target => target.matches(':focus-within:not(:focus)')")

    def test_two_links_to_one_place_each_have_their_way_back(self, with_scripts, stored):
        page = with_scripts
        page.goto(stored.html_path.as_uri())
        links = [
            page.locator(".tile a", has_text="ROC AUC"),
            page.locator("#policy tr", has_text="ranks").locator("a"),
        ]
        assert len({link.get_attribute("href") for link in links}) == 1
        for link in links:
            expect(follow(page, link)).to_be_focused()
        for link in reversed(links):
            page.get_by_role("button", name="Back").click()
            expect(link).to_be_focused()


def test_the_page_is_whole_and_accessible(stored):
    assert page_faults(stored.html_path, 390) == []
    assert accessibility_faults(stored.html_path) == []


def test_pointing_stays_in_its_panel_and_the_vertical_keys_stay_at_one_value(stored):
    with opened(stored.html_path, 1280, scripts=True) as (page, _):
        figure = page.locator("#performance figure").first
        drawing, tip = figure.locator(".drawing"), figure.locator(".value-tip")
        drawing.scroll_into_view_if_needed()
        box = figure.locator("img").bounding_box()
        for frame in figure.locator("[data-panel]").all():
            left, top, right, bottom = map(float, frame.get_attribute("data-panel").split()[:4])
            for x in (left + 4, right - 4):
                page.mouse.move(
                    box["x"] + box["width"] * x / 1000, box["y"] + box["height"] * (top + bottom) / 2000
                )
                assert tip.inner_text().splitlines()[0] == frame.get_attribute("data-title")
        figure = page.locator("#fairness figure").first
        drawing, tip = figure.locator(".drawing"), figure.locator(".value-tip")
        seen = []
        for key in ("ArrowRight", "ArrowRight", "ArrowDown", "ArrowDown"):
            drawing.press(key)
            seen.append(tip.inner_text().splitlines())
        assert len({lines[1] for lines in seen[1:]}) == 1
        assert len({lines[0] for lines in seen[1:]}) == 3
