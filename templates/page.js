// What a script adds to a page that is complete without it: sorting, values on pointing, and a way back.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const byWords = new Intl.Collator("en", { numeric: true }).compare;

/** The number that a cell starts with, or NaN. A date or a code is none. */
function numberIn(text) {
  const plain = text.replaceAll("−", "-").replaceAll(",", "");
  return Number(plain.match(/^[<>]?([-+]?[\d.]+(?:e[-+]?\d+)?)(?:[%\s]|$)/)?.[1]);
}

/** Rows by one column. In a column of numbers, rows without one come last, whichever way it runs. */
function sorted(rows, header, direction) {
  const text = (row) => row.cells[header.cellIndex]?.textContent.trim() ?? "";
  const known = rows.filter((row) => !Number.isNaN(numberIn(text(row))));
  if (known.length <= (header.matches(".r") ? 0 : rows.length / 2)) {
    return [...rows].sort((a, b) => direction * byWords(text(a), text(b)));
  }
  known.sort((a, b) => direction * (numberIn(text(a)) - numberIn(text(b))));
  return [...new Set([...known, ...rows])];
}

/** Each header sorts upwards, then downwards, and then restores the order. A row of totals stays last. */
function makeSortable(table) {
  const [body] = table.tBodies;
  if (table.tBodies.length !== 1 || body.rows.length < 2 || body.querySelector("[colspan], [rowspan]")) return;
  const rows = [...body.rows];
  const totals = rows.slice(-1).filter((row) => row.matches(".total"));
  const headers = all("thead th", table);
  for (const header of headers.filter((header) => header.textContent.trim())) {
    const button = element("button", { type: "button", title: "Sort" });
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const order = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
      for (const other of headers) other.removeAttribute("aria-sort");
      if (!order) return body.append(...rows);
      header.setAttribute("aria-sort", order);
      const others = rows.filter((row) => !totals.includes(row));
      body.append(...sorted(others, header, order === "ascending" ? 1 : -1), ...totals);
    });
  }
}

/** A figure's values, series by series, from the cells of its own tables. */
function seriesOf(figure) {
  return all(".numbers table", figure).flatMap((table) => {
    const [keys, ...names] = all("thead th", table).map((header) => header.textContent);
    const rows = [...table.tBodies[0].rows];
    const lead = (row) => (keys === "Name" ? "" : `${keys}: `) + row.cells[0].textContent;
    const point = (row, name, cell) => ({ at: cell.dataset.at.split(" "), text: `${lead(row)}\n${name}: ${cell.textContent}` });
    return names.map((name, at) => rows.map((row) => point(row, name, row.cells[at + 1])).filter(({ at }) => at.length === 4));
  }).filter((points) => points.length);
}

/** Show the value nearest to the pointer or a tap. Left and right step along a series, and up and down change it. */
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

  /** Where each point is in the window, on whichever picture is shown. */
  function locator() {
    const box = image.getBoundingClientRect();
    const first = matchMedia("(max-width: 40rem)").matches ? 2 : 0;
    return ({ at }) => [box.left + (at[first] * box.width) / 1000, box.top + (at[first + 1] * box.height) / 1000];
  }

  function show(point) {
    chosen = point;
    ring.hidden = !point;
    tip.textContent = point?.text ?? "";
    if (!point) return;
    const [x, y] = locator()(point);
    const box = figure.getBoundingClientRect();
    const left = Math.max(0, Math.min(x - box.left - tip.offsetWidth / 2, box.width - tip.offsetWidth));
    const above = y - tip.offsetHeight - 12;
    Object.assign(ring.style, { left: `${x - box.left}px`, top: `${y - box.top}px` });
    Object.assign(tip.style, { left: `${left}px`, top: `${(above < 0 ? y + 12 : above) - box.top}px` });
  }

  function showNearest({ clientX, clientY }) {
    const place = locator();
    const distance = (point) => Math.hypot(place(point)[0] - clientX, place(point)[1] - clientY);
    show(series.flat().reduce((best, point) => (distance(point) < distance(best) ? point : best)));
  }

  function step(event) {
    if (event.key === "Escape") return show(null);
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    const from = series.findIndex((points) => points.includes(chosen));
    if (from < 0) return show(series[0][0]);
    const points = series.at((from + move[0]) % series.length);
    const along = series[from].indexOf(chosen) + move[1] + (series.length === 1 ? move[0] : 0);
    show(points[Math.max(0, Math.min(along, points.length - 1))]);
    ring.scrollIntoView({ block: "nearest" });
  }

  frame.addEventListener("pointermove", showNearest);
  frame.addEventListener("click", showNearest);
  frame.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && show(null));
  frame.addEventListener("keydown", step);
  frame.addEventListener("blur", () => show(null));
}

/** Offer the way back for as long as the place in view was reached by a link within the page. */
function offerWayBack(bar) {
  const back = element("button", { type: "button", textContent: "← Back", hidden: true });
  bar.prepend(back);
  back.addEventListener("click", () => history.back());
  history.replaceState("start", "");
  addEventListener("hashchange", () => {
    back.hidden = history.state === "start";
    document.querySelector(":target")?.closest("details")?.setAttribute("open", "");
  });
}

all(".drawing").forEach(makePointable);
all(".table table").forEach(makeSortable);
all(".way-back").forEach(offerWayBack);
