"""A real Chromium, looking at a page from disk."""

import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import absent, program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def opened(path, width, *, scripts=False, bypass_csp=False):
    """The page, and the addresses of everything that it asked for."""
    chromium = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        size = {"width": width, "height": 900}
        page = browser.new_page(
            viewport=size, java_script_enabled=scripts, bypass_csp=bypass_csp, has_touch=width < 600
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page, requests
        browser.close()


def page_faults(path, width):
    """What is wrong with the page at this width, with the page's own scripts switched off."""
    with opened(path, width) as (page, requests):
        faults = page.evaluate(
            """() => {
              const all = selector => [...document.querySelectorAll(selector)];
              const ids = all("[id]").map(element => element.id);
              const width = document.documentElement.clientWidth;
              return [
                ...all("a:not([download])").map(link => link.getAttribute("href"))
                  .filter(to => to[0] == "#" ? !ids.includes(to.slice(1)) : to.includes(":"))
                  .map(to => "dead link " + to),
                ...ids.filter((id, at) => ids.indexOf(id) != at).map(id => "repeated id " + id),
                ...all("img").filter(image => !image.naturalWidth || !image.alt)
                  .map(image => "image " + image.alt),
                // A picture that cannot be stacked scrolls within its own frame.
                ...all("body *:not(.drawing *, .unseen, details:not([open]) *)")
                  .filter(part => part.getBoundingClientRect().right > width + 1)
                  .map(part => "overflows: " + part.outerHTML.slice(0, 80)),
                ...(document.documentElement.scrollWidth > width ? ["the page scrolls sideways"] : []),
              ];
            }"""
        )
    return faults + [f"request {url}" for url in requests if url != path.as_uri() and url[:5] != "data:"]


def covered_cells(path, widths):
    """The cells that the fixed buttons can cover, at any of these widths.

    The buttons may lie beside the tables, or on a strip as wide as the window that the page scrolls clear of.
    """
    find = """() => {
      document.querySelector(".way-back button").hidden = false;
      scrollTo(0, document.body.scrollHeight);
      const bar = document.querySelector(".way-back").getBoundingClientRect();
      const isStrip = bar.width >= document.documentElement.clientWidth;
      return [...document.querySelectorAll("td")].filter(cell => {
        const box = cell.getBoundingClientRect();
        const isBeside = box.right <= bar.left || box.left >= bar.right;
        return cell.checkVisibility() && (isStrip ? box.bottom > bar.top : !isBeside);
      }).map(cell => `${innerWidth}: ${cell.innerText}`);
    }"""
    covered = []
    with opened(path, widths[0], scripts=True) as (page, _):
        for width in widths:
            page.set_viewport_size({"width": width, "height": 700})
            covered += page.evaluate(find)
    return covered


def accessibility_faults(path):
    """The serious and critical faults that axe-core finds."""
    axe = os.environ.get("AXE_CORE") or absent("AXE_CORE does not name the npm package axe-core's axe.min.js")
    with opened(path, 1280, scripts=True, bypass_csp=True) as (page, _):
        page.add_script_tag(content=Path(axe).read_text(encoding="utf-8"))
        results = page.evaluate("axe.run({resultTypes: ['violations']})")
    assert results["passes"]
    return [
        f"{fault['id']}: {fault['nodes'][0]['html'][:120]}"
        for fault in results["violations"]
        if fault["impact"] in ("serious", "critical")
    ]
