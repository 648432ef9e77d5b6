const ZOOMS = [1, 2, 4, 8];
const viewer = document.querySelector("#viewer");
const part = (name) => viewer.querySelector(`.${name}`);
const pictures = [...document.querySelectorAll(".enlarge img")];
let zoom = 0;

function draw() {
  const chosen = [part("first"), part("second")].filter((each) => each.value).map((each) => pictures[each.value]);
  const copies = chosen.map((picture) => Object.assign(new Image(), { src: picture.src, alt: picture.alt }));
  part("stage").replaceChildren(...copies);
  const keys = chosen.map((each) => each.closest("figure").querySelector(".key") ?? each.closest("details")?.querySelector(":scope > .key"));
  part("keys").replaceChildren(...[...new Set(keys)].filter(Boolean).map((key) => key.cloneNode(true)));
  part("split").hidden = part("flip").hidden = chosen.length < 2;
  copies[0].decode().then(() => {
    const view = part("view");
    const fitting = Math.min(view.clientWidth, (view.clientHeight * copies[0].naturalWidth) / copies[0].naturalHeight);
    const least = parseFloat(chosen[0].style.minWidth) || 0;
    part("stage").style.width = `${Math.max(fitting, least) * ZOOMS[zoom]}px`;
  }, () => {});
  part("zoom").textContent = `Zoom: ${ZOOMS[zoom]}x`;
  split();
}

// The first picture shows to the left of the slider, and the second to its right.
function split() {
  const second = part("stage").children[1];
  if (second) second.style.clipPath = `inset(0 0 0 ${part("split").value}%)`;
}

part("second").add(new Option("Compare with...", ""));
pictures.forEach((picture, index) => {
  const name = `${picture.closest("section").id}: ${picture.alt}`;
  part("first").add(new Option(name, index));
  if (picture.closest(".frames")) part("second").add(new Option(name, index));
  picture.parentElement.addEventListener("click", () => {
    [part("first").value, part("second").value, zoom] = [index, "", 0];
    viewer.showModal();
    draw();
  });
});
part("first").addEventListener("change", draw);
part("second").addEventListener("change", draw);
part("split").addEventListener("input", split);
part("flip").addEventListener("click", () => {
  part("split").value = part("split").value === "0" ? 100 : 0;
  split();
});
part("zoom").addEventListener("click", () => {
  zoom = (zoom + 1) % ZOOMS.length;
  draw();
});
part("close").addEventListener("click", () => viewer.close());
