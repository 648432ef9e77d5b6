// The address alone decides which rows are shown, so a click, a reload and Back all give the same view.

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // An address that was typed may hold a bare percent sign.
  }
}

function visit(box) {
  box.scrollIntoView();
  box.querySelector(".scroll").focus({ preventScroll: true });
}

function showRows(anchors) {
  const wanted = new Set(anchors.map(decoded));
  const holders = tables.map(({ box, cite }) => ({ box, count: cite(wanted) })).filter(({ count }) => count);
  for (const { box } of holders) {
    for (const other of holders.filter((each) => each.box !== box)) {
      const textContent = `${other.count} more in ${other.box.dataset.name}`;
      box.querySelector(".elsewhere").append(element("button", { textContent, onclick: () => visit(other.box) }));
    }
  }
  if (holders.length) visit(holders[0].box);
  return holders.length > 0;
}

function followAddress() {
  const name = location.hash.slice(1);
  const citation = [...document.querySelectorAll("a[data-rows]")].find((each) => each.hash === location.hash);
  if (showRows(citation ? citation.dataset.rows.trim().split(" ") : [name])) return;
  const target = document.getElementById(decoded(name));
  for (let part = target?.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
  target?.scrollIntoView();
}

addEventListener("hashchange", followAddress);
// A link to the present address fires no hashchange.
addEventListener("click", (event) => event.target.closest("a[href^='#']")?.hash === location.hash && followAddress());
followAddress();
// After a reload the browser puts back a position that was for other rows and open parts.
addEventListener("pageshow", () => setTimeout(followAddress));

// A browser leaves a control where it is if any part of it shows.
addEventListener("keyup", (event) => {
  if (event.key === "Tab") event.target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

document.querySelector("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.className = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});
