"use strict";

const TONES = new Map([
  ...["invalid", "unreliable", "error", "ineffective", "slower"].map((word) => [word, "bad"]),
  ["faster", "good"],
]);
const ROWS_PER_PAGE = Number(document.body.dataset.rowsShown);
const collator = new Intl.Collator("en", { numeric: true });

function enliven(box) {
  const { rows, amounts } = JSON.parse(box.querySelector("script").textContent);
  const filter = box.querySelector("input");
  const more = box.querySelector(".more");
  const headings = [...box.querySelectorAll("th")];
  const order = rows.map((_, index) => index);
  let texts = null;
  let limit = ROWS_PER_PAGE;

  function matching() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return order;
    texts ??= rows.map((row) => row.join("\n").toLowerCase());
    // A minus before a digit is a number's sign, as in a bias of -1.
    const passes = (text, word) => (/^-\D/.test(word) ? !text.includes(word.slice(1)) : text.includes(word));
    return order.filter((index) => words.every((word) => passes(texts[index], word)));
  }

  function show() {
    const found = matching();
    const body = document.createElement("tbody");
    for (const index of found.slice(0, limit)) {
      const line = body.insertRow();
      rows[index].forEach((text, column) => {
        const cell = line.insertCell();
        cell.textContent = text;
        cell.className = amounts[column] ? "number" : (TONES.get(text) ?? "");
      });
    }
    box.querySelector("tbody").replaceWith(body);
    const matched = found.length < rows.length ? ` that match, of ${rows.length}` : "";
    box.querySelector(".count").textContent = `${body.rows.length} of ${found.length} rows${matched}`;
    more.hidden = found.length <= limit;
  }

  function sortBy(column) {
    const descending = headings[column].ariaSort === "ascending";
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keys = rows.map((row, index) => amounts[column]?.[index] ?? plainKey(row[column], amounts[column]));
    const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
    // Rows with no value go last, whichever way the others run.
    order.sort((a, b) => (keys[a] === null) - (keys[b] === null) || compare(keys[a], keys[b]) * (descending ? -1 : 1));
    show();
  }

  headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
  filter.addEventListener("input", () => {
    limit = ROWS_PER_PAGE;
    show();
  });
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  show();
}

// In a column of amounts, a number with no amount is a time that may not be ranked.
function plainKey(text, amounts) {
  if (text === "" || (amounts && /\d/.test(text))) return null;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

document.querySelectorAll(".data").forEach(enliven);
for (const figure of document.querySelectorAll(".frames figure")) {
  figure.querySelector("img").addEventListener("click", () => figure.classList.toggle("enlarged"));
}
