// What a script adds to a page that is complete without it: sorting, values on pointing, and a way back.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const numbersIn = (text) => text.split(" ").filter(Boolean).map(Number);

/** Each header sorts upwards, then downwards, and then restores the order. Rows with nothing to sort by stay last. */
function makeSortable(table) {
  const [body] = table.tBodies;
  const rows = [...body.rows];
  const headers = all("th[data-order]", table).filter((header) => header.textContent.trim());
  for (const header of rows.length > 1 ? headers : []) {
    const button = element("button", { type: "button", title: "Sort" });
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const order = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
      for (const other of headers) other.removeAttribute("aria-sort");
      if (!order) return body.append(...rows);
      header.setAttribute("aria-sort", order);
      const known = numbersIn(header.dataset.order).map((index) => rows[index]);
      body.append(...new Set([...(order === "ascending" ? known : known.reverse()), ...rows]));
    });
  }
}

/** A figure's values, series by series, from the cells of its own tables. */
function seriesOf(figure) {
  return all("[data-panel]", figure).flatMap((frame) => {
    const [keys, ...names] = all("thead th", frame).map((header) => header.textContent);
    const panel = numbersIn(frame.dataset.panel);
    const point = (row, name, cell) => {
      const key = (keys === "Name" ? "" : `${keys}: `) + row.cells[0].textContent;
      return { key, panel, at: numbersIn(cell.dataset.at ?? ""), text: `${frame.dataset.title}\n${key}\n${name}: ${cell.textContent}`.trim() };
    };
    const rows = all("tbody tr", frame);
    const columns = names.map((name, column) => rows.map((row) => point(row, name, row.cells[column + 1])));
    const drawn = (points) => points.filter(({ at }) => at.length);
    // A heat map is read along its rows, as it is seen.
    if (!("grid" in frame.dataset)) return columns.map(drawn);
    return rows.map((_, row) => drawn(columns.map((points, column) => ({ ...points[row], key: `${panel} ${column}` }))));
  }).filter((points) => points.length);
}

/** Show the value nearest to the pointer or a tap, in the panel under it. Left and right step through the values,
    up and down go to another series at the same key, and the page keys go to the start of another series. */
function makePointable(frame) {
  const figure = frame.closest("figure");
  const series = figure ? seriesOf(figure) : [];
  if (!series.length) return;
  const image = frame.querySelector("img");
  const ring = element("div", { className: "point", hidden: true });
  const tip = element("div", { className: "value-tip", role: "status" });
  figure.append(ring, tip);
  Object.assign(frame, { role: "group", ariaLabel: "Figure. The arrow keys read its values." });
  let chosen = null;

  const onPhone = () => Number(matchMedia("(max-width: 40rem)").matches);

  /** From thousandths of whichever picture is shown to a place in the window. */
  function inWindow([x, y]) {
    const box = image.getBoundingClientRect();
    return [box.left + (x * box.width) / 1000, box.top + (y * box.height) / 1000];
  }

  function show(point) {
    chosen = point;
    ring.hidden = !point;
    tip.textContent = point?.text ?? "";
    if (!point) return;
    const [x, y] = inWindow(point.at.slice(2 * onPhone()));
    const box = figure.getBoundingClientRect();
    const left = Math.max(0, Math.min(x - box.left - tip.offsetWidth / 2, box.width - tip.offsetWidth));
    const above = y - tip.offsetHeight - 12;
    Object.assign(ring.style, { left: `${x - box.left}px`, top: `${y - box.top}px` });
    Object.assign(tip.style, { left: `${left}px`, top: `${(above < 0 ? y + 12 : above) - box.top}px` });
  }

  function showNearest({ clientX, clientY }) {
    const box = image.getBoundingClientRect();
    const [x, y] = [(1000 * (clientX - box.left)) / box.width, (1000 * (clientY - box.top)) / box.height];
    const phone = onPhone();
    const holds = ([left, top, right, bottom]) => left <= x && x <= right && top <= y && y <= bottom;
    const distance = ({ at }) => Math.hypot((at[2 * phone] - x) * box.width, (at[2 * phone + 1] - y) * box.height);
    const inPanel = series.flat().filter(({ panel }) => !panel.length || holds(panel.slice(4 * phone)));
    show(inPanel.reduce((best, point) => (best && distance(best) <= distance(point) ? best : point), null));
  }

  function step(event) {
    if (event.key === "Escape") return show(null);
    const points = series.flat();
    const sameKey = points.filter(({ key }) => key === chosen?.key);
    const starts = series.map((own) => (own.includes(chosen) ? chosen : own[0]));
    const moves = {
      ArrowLeft: [points, -1], ArrowRight: [points, 1], ArrowUp: [sameKey, -1], ArrowDown: [sameKey, 1],
      PageUp: [starts, -1], PageDown: [starts, 1],
    };
    if (!(event.key in moves) || event.altKey || (!chosen && event.key.startsWith("Page"))) return;
    event.preventDefault();
    const [choices, direction] = moves[event.key];
    show(chosen ? choices.at((choices.indexOf(chosen) + direction) % choices.length) : points[0]);
    ring.scrollIntoView({ block: "nearest" });
  }

  frame.addEventListener("pointermove", showNearest);
  frame.addEventListener("click", showNearest);
  frame.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && show(null));
  frame.addEventListener("keydown", step);
  frame.addEventListener("blur", () => show(null));
}

/** Offer the way back for as long as the place in view was reached by a link within the page.
    "Back" is the first Tab stop after that place, and going back by any means returns the focus to the link. */
function offerWayBack(bar) {
  const back = element("button", { type: "button", textContent: "← Back" });
  const links = all("a[href]:not([download])");
  // The place that a link has just led to, until the focus goes elsewhere than to "Back".
  let arrivedAt = null;

  function arrive() {
    back.hidden = Boolean(history.state?.isStart);
    const target = document.querySelector(":target");
    const origin = links[history.state?.leftBy];
    arrivedAt = origin ? null : target;
    if (origin) return origin.focus({ preventScroll: true });
    if (!target) return;
    for (const details of all("details:not([open])")) details.open = details.contains(target);
    if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }

  function leave(event) {
    const link = event.target.closest("a");
    if (!links.includes(link) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    history.replaceState({ ...history.state, leftBy: links.indexOf(link) }, "");
    // A link to the place already in the address adds no step to the history, so there would be no way back.
    if (link.href === location.href) history.pushState(null, "");
    if (link.getAttribute("href").startsWith("#")) setTimeout(arrive);
  }

  function tab(event) {
    if (event.key !== "Tab" || !arrivedAt || back.hidden) return;
    if (event.target === arrivedAt && !event.shiftKey) {
      event.preventDefault();
      back.focus();
    } else if (event.target === back) {
      // Tab then goes on from the place, and Shift+Tab stops at it.
      if (event.shiftKey) event.preventDefault();
      arrivedAt.focus({ preventScroll: true });
    }
  }

  history.replaceState(history.state ?? { isStart: true }, "");
  back.hidden = Boolean(history.state.isStart);
  bar.prepend(back);
  back.addEventListener("click", () => history.back());
  addEventListener("click", leave);
  addEventListener("keydown", tab);
  addEventListener("focusin", ({ target }) => {
    if (target !== arrivedAt && target !== back) arrivedAt = null;
  });
  // The browser moves the focus to the address's place after these events, so this waits its turn.
  for (const name of ["popstate", "pageshow"]) addEventListener(name, () => setTimeout(arrive));
}

all(".drawing").forEach(makePointable);
all(".table table").forEach(makeSortable);
all(".way-back").forEach(offerWayBack);
