// The viewer: enlarges a picture, or shows two with a line between them.

const ZOOMS = [1, 2, 4, 8];
const viewer = document.querySelector("#viewer");
const part = (name) => viewer.querySelector(`.${name}`);
const [view, stage, slider] = ["view", "stage", "split"].map(part);
const pictures = [...document.querySelectorAll(".enlarge img")];
let zoom = 0;

const chosen = () => [part("first"), part("second")].filter((each) => each.value).map((each) => pictures[each.value]);

function draw() {
  const shown = chosen();
  stage.replaceChildren(...shown.map(({ src, alt, className }) => element("img", { src, alt, className })));
  if (shown.length > 1) stage.append(element("div", { className: "divider" }));
  const keys = shown.map((each) => each.closest("figure").querySelector(".key") ?? each.closest(".pictures")?.querySelector(":scope > .key"));
  part("keys").replaceChildren(...[...new Set(keys)].filter(Boolean).map((key) => key.cloneNode(true)));
  slider.hidden = part("flip").hidden = shown.length < 2;
  // Both names keep their room, so that the picture does not move when one of them is hidden.
  part("showing").replaceChildren(...shown.map(() => element("p")));
  split();
  resize();
}

function middle() {
  const { left, top } = view.getBoundingClientRect();
  return [left + view.clientWidth / 2, top + view.clientHeight / 2];
}

// Sizes the picture for the zoom, and brings what was at one point of the window to the middle of the view.
function resize([x, y] = middle()) {
  const [picture] = chosen();
  const [width, height] = ["width", "height"].map((side) => Number(picture.getAttribute(side)));
  const before = stage.getBoundingClientRect();
  const [across, down] = [(x - before.left) / before.width, (y - before.top) / before.height];
  const fitting = Math.min(view.offsetWidth / width, view.offsetHeight / height);
  // A chart is not made smaller than it is on the page, where its text can be read.
  const least = picture.matches(".drawing") ? picture.clientWidth / width : 0;
  const scale = Math.max(fitting, least) * ZOOMS[zoom];
  stage.style.width = `${Math.max(Math.floor(width * scale), 1)}px`;
  stage.style.height = `${Math.max(Math.floor(height * scale), 1)}px`;
  // A picture that has just been opened starts at its top.
  if (before.width) view.scrollTo(across * stage.offsetWidth - view.clientWidth / 2, down * stage.offsetHeight - view.clientHeight / 2);
  part("zoom").textContent = `Zoom: ${ZOOMS[zoom]}x`;
  split();
}

// The first picture shows to the left of the slider, and the second to its right, in whatever part is in view.
function split() {
  const shown = chosen();
  const share = shown.length > 1 ? slider.value / 100 : 1;
  const showsBoth = share > 0 && share < 1;
  shown.forEach((picture, index) => {
    const label = part("showing").children[index];
    label.replaceChildren(element("b", { textContent: showsBoth ? ["Left", "Right"][index] : "Showing" }), picture.alt);
    label.style.visibility = share === index ? "hidden" : "";
  });
  const { src, alt } = shown[share ? 0 : 1];
  Object.assign(part("save"), { href: src, download: `${alt.replace(/[^\p{L}\p{N}_=.]+/gu, "-")}.${src.match(/png|svg/)[0]}` });
  if (shown.length < 2) return;
  const [first, second, divider] = stage.children;
  const edge = view.scrollLeft + share * Math.min(view.clientWidth, stage.offsetWidth);
  first.style.clipPath = `inset(0 ${stage.offsetWidth - edge}px 0 0)`;
  second.style.clipPath = `inset(0 0 0 ${edge}px)`;
  divider.style.left = `${edge}px`;
  divider.hidden = !showsBoth;
}

function zoomOn(point) {
  zoom = (zoom + 1) % ZOOMS.length;
  resize(point);
}

part("second").add(new Option("Compare with...", ""));
pictures.forEach((picture, index) => {
  part("first").add(new Option(picture.alt, index));
  if (picture.closest(".frames")) part("second").add(new Option(picture.alt, index));
  picture.closest("button").addEventListener("click", () => {
    [part("first").value, part("second").value, slider.value, zoom] = [index, "", 50, 0];
    stage.style.width = stage.style.height = 0;
    viewer.showModal();
    draw();
  });
});
part("first").addEventListener("change", draw);
part("second").addEventListener("change", draw);
slider.addEventListener("input", split);
view.addEventListener("scroll", split);
part("flip").addEventListener("click", () => {
  slider.value = slider.value === "0" ? 100 : 0;
  split();
});
part("zoom").addEventListener("click", () => zoomOn());
stage.addEventListener("click", (event) => zoomOn([event.clientX, event.clientY]));
part("close").addEventListener("click", () => viewer.close());
addEventListener("resize", () => viewer.open && resize());
addEventListener("hashchange", () => viewer.close());
