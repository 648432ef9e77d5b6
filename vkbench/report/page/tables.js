// Sorts and filters the tables, and keeps the columns that name a row in view.

const TONES = new Map([
  ...["invalid", "unreliable", "error", "ineffective", "slower"].map((word) => [word, "bad"]),
  ["faster", "good"],
]);
const ROWS_PER_PAGE = Number(document.body.dataset.rowsShown);
// A column with a longer text than this wraps.
const LONGEST_UNWRAPPED = 48;
// Name columns that would take more than this share of a table's width are joined into one.
const MOST_NAME_SHARE = 0.55;
const collator = new Intl.Collator("en", { numeric: true });

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A long id or path wraps after its commas and slashes.
function link(href, text) {
  const made = element("a", { href });
  made.append(...text.split(/(?<=[,/])/).flatMap((piece) => [piece, element("wbr")]));
  return made;
}

// In a column of amounts, a number with no amount is a time that may not be ranked.
function plainKey(text, amounts) {
  if (text === "" || (amounts && /\d/.test(text))) return null;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

// Makes a table sort and filter. The `cite` that it returns keeps only the rows with some anchors, and counts them.
function enliven(box) {
  const { rows, amounts, links, keys, anchors, ids, constants } = JSON.parse(box.querySelector("script").textContent);
  const [filter, more, all, scroll, table] = ["input", ".more", ".all", ".scroll", "table"].map((each) => box.querySelector(each));
  const headings = [...box.querySelectorAll("th")];
  const buttons = headings.map((heading) => heading.firstChild);
  const titles = buttons.map((button) => button.textContent);
  const wraps = titles.map((_, column) => rows.some((row) => row[column].length > LONGEST_UNWRAPPED));
  const order = rows.map((_, index) => index);
  let records = null;
  let cited = null;
  let limit = ROWS_PER_PAGE;

  function matching() {
    if (cited) return order.filter((index) => cited.has(anchors[index]));
    if (!filter.value.trim()) return order;
    records ??= rows.map((row, index) => rowRecord(ids[index] ?? "", constants, titles, row, amounts));
    const passes = rowTest(filter.value, records);
    return order.filter((index) => passes(records[index]));
  }

  function fill(indices, isJoined) {
    const body = element("tbody");
    for (const index of indices) {
      const line = body.insertRow();
      if (anchors[index]) line.id = anchors[index];
      const contents = rows[index].map((text, column) => {
        const href = links[column]?.[index];
        return href ? link(href, text) : text;
      });
      rows[index].forEach((text, column) => {
        const cell = line.insertCell();
        if (!isJoined || column >= keys) cell.append(contents[column]);
        else if (!column) cell.append(...contents.slice(0, keys).filter(Boolean).flatMap((each) => [", ", each]).slice(1));
        cell.className = column < keys ? "name" : amounts[column] ? "number" : (TONES.get(text) ?? "");
        cell.classList.toggle("prose", wraps[column] && column >= keys);
      });
    }
    // A joined column keeps the button of each of its parts, so that each still sorts.
    buttons.slice(1, keys).forEach((button, index) => headings[isJoined ? 0 : index + 1].append(button));
    table.classList.toggle("joined", isJoined);
    box.querySelector("tbody").replaceWith(body);
  }

  function show() {
    const found = matching();
    const shown = found.slice(0, limit);
    const nameWidths = () => headings.slice(0, keys).map((heading) => heading.getBoundingClientRect().width);
    const [focused, scrolled] = [document.activeElement, scroll.scrollLeft];
    fill(shown, false);
    const isWide = scroll.scrollWidth > scroll.clientWidth;
    if (isWide && nameWidths().reduce((a, b) => a + b, 0) > MOST_NAME_SHARE * scroll.clientWidth) fill(shown, true);
    let left = 0;
    nameWidths().forEach((width, column) => {
      for (const line of table.rows) line.cells[column].style.left = `${left}px`;
      left += width;
    });
    // What the keyboard reaches is scrolled clear of the pinned heading and columns.
    scroll.style.scrollPadding = `${table.tHead.offsetHeight}px 0 0 ${left}px`;
    // Moving a button takes the focus from it.
    if (buttons.includes(focused)) focused.focus({ preventScroll: true });
    scroll.scrollLeft = scrolled;
    const matched = found.length < rows.length ? ` that match, of ${rows.length}` : "";
    box.querySelector(".count").textContent = `${shown.length} of ${found.length} rows${matched}`;
    more.hidden = found.length <= limit;
    all.hidden = !cited;
  }

  function sortBy(column) {
    const descending = buttons[column].dataset.sort === "ascending";
    buttons.forEach((button) => delete button.dataset.sort);
    buttons[column].dataset.sort = descending ? "descending" : "ascending";
    const values = rows.map((row, index) => amounts[column]?.[index] ?? plainKey(row[column], amounts[column]));
    const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
    // Rows with no value go last, whichever way the others run.
    order.sort((a, b) => (values[a] === null) - (values[b] === null) || compare(values[a], values[b]) * (descending ? -1 : 1));
    show();
    headings.forEach((heading) => (heading.ariaSort = heading.querySelector("[data-sort]")?.dataset.sort ?? null));
  }

  function restart(wanted) {
    [cited, limit] = [wanted, ROWS_PER_PAGE];
    box.querySelector(".elsewhere").replaceChildren();
    show();
  }

  function release() {
    // The address stops naming rows that are no longer the ones shown.
    if (cited) history.replaceState(null, "", `#${encodeURIComponent(box.closest("section").id)}`);
    restart(null);
  }

  function cite(wanted) {
    const count = anchors.filter((anchor) => wanted.has(anchor)).length;
    if (count) filter.value = "";
    if (count || cited) restart(count ? wanted : null);
    return count;
  }

  headings.forEach((heading, column) => {
    heading.classList.toggle("name", column < keys);
    heading.addEventListener("click", ({ target }) => sortBy(target === heading ? column : buttons.indexOf(target)));
  });
  filter.addEventListener("input", release);
  all.addEventListener("click", release);
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  // The width changes with the window, and when the part of the page that holds the table is opened.
  let width = box.clientWidth;
  new ResizeObserver(() => {
    if (width === box.clientWidth) return;
    width = box.clientWidth;
    requestAnimationFrame(show);
  }).observe(box);
  show();
  return { box, cite };
}

const tables = [...document.querySelectorAll(".data")].map(enliven);
