// Moves the charts through time. The period is in the address, so that it can be shared.

import { refresh } from "./live.js";

const LEAST_DRAG_PX = 8;
let drag;

async function go(address) {
  history.pushState(null, "", address);
  await refresh();
  document.getElementById("period")?.reset();
}

function show(fromMs, toMs) {
  const address = new URL(location.href);
  const iso = (ms) => new Date(ms).toISOString().replace(/\.\d+/, "");
  address.searchParams.delete("window");
  address.searchParams.set("from", iso(fromMs));
  address.searchParams.set("to", iso(Math.max(toMs, fromMs + 1000)));
  go(address);
}

function beginDrag(event) {
  const plot = event.target.closest(".charts svg[data-from]");
  if (!plot || event.button) return;
  const band = Object.assign(document.createElement("div"), { className: "band" });
  const [from, to] = [plot.dataset.from, plot.dataset.to].map(Number);
  drag = { box: plot.getBoundingClientRect(), x: event.clientX, pans: event.shiftKey, from, to, band };
  document.body.append(band);
}

function dragged({ clientX }) {
  const x = Math.min(Math.max(clientX, drag.box.left), drag.box.right);
  return { x, left: Math.min(x, drag.x), width: Math.abs(x - drag.x) };
}

function continueDrag(event) {
  if (!drag) return;
  const { left, width } = dragged(event);
  const { top, height } = drag.box;
  for (const [name, size] of Object.entries({ left, width, top, height })) drag.band.style[name] = `${size}px`;
}

function endDrag(event) {
  if (!drag) return;
  const { x, left, width } = dragged(event);
  const { box, from, to } = drag;
  const msPerPx = (to - from) / box.width;
  if (event.type === "pointerup" && width >= LEAST_DRAG_PX) {
    const start = from + msPerPx * (drag.pans ? drag.x - x : left - box.left);
    show(start, start + msPerPx * (drag.pans ? box.width : width));
  }
  drag.band.remove();
  drag = undefined;
}

export function steerCharts() {
  document.addEventListener("pointerdown", beginDrag);
  document.addEventListener("pointermove", continueDrag);
  document.addEventListener("pointerup", endDrag);
  document.addEventListener("pointercancel", endDrag);
  addEventListener("popstate", refresh);
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".steer a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.href);
  });
  document.addEventListener("submit", (event) => {
    if (event.target.id !== "period") return;
    event.preventDefault();
    const times = ["from", "to"].map((name) => new Date(event.target.elements[name].value).getTime());
    show(Math.min(...times), Math.max(...times));
  });
}
