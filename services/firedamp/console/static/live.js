// Keeps the page up to date, and says so when it cannot.

import { annunciate, startHorn } from "./horn.js";
import { morph, morphChildren } from "./morph.js";

const EVERY_MS = 2000;
const PATIENCE_MS = 8000;
const loading = new WeakSet();
let asked = 0;
let shown = 0;

async function get(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

export async function refresh() {
  const turn = ++asked;
  const { response, page } = await get(location.href).catch(() => ({}));
  if (turn < shown) return;
  shown = turn;
  if (response?.redirected) return location.reload(); // The session has ended.
  const fresh = page?.getElementById("live");
  if (fresh) show(fresh, page.title);
  showContact(Boolean(fresh), response?.status === 404);
  annunciate();
  loadFragments();
}

function show(fresh, title) {
  const focused = document.activeElement;
  const around = focused.closest("[tabindex][id]");
  morph(document.getElementById("live"), fresh);
  document.title = title;
  if (document.activeElement !== focused) {
    const heir = [focused, around, document.getElementById("main")].find((one) => one?.isConnected);
    heir.focus({ preventScroll: true });
  }
}

function showContact(inContact, gone) {
  const live = document.getElementById("live");
  const banner = document.getElementById("lost");
  if (banner.hidden === inContact) return; // A screen reader would announce it again.
  banner.hidden = inContact;
  if (inContact) return;
  banner.querySelector("time").textContent = live.dataset.time;
  banner.querySelector(".why").textContent = gone
    ? "This device is no longer known."
    : "The console does not answer.";
  for (const claim of live.querySelectorAll("[data-when-lost]")) {
    claim.textContent = claim.dataset.whenLost;
  }
  live.classList.add("stale");
  document.title = "Not live · Firedamp";
}

// Charts and the journal come from the store, so they load apart from the alarms, when in view.
function loadFragments() {
  if (document.hidden) return;
  for (const holder of document.querySelectorAll("[data-load]")) {
    const { top, bottom } = holder.getBoundingClientRect();
    if (loading.has(holder) || bottom < -innerHeight || top > 2 * innerHeight) continue;
    loading.add(holder);
    const url = holder.dataset.load;
    const isWanted = () => holder.dataset.load === url;
    get(url)
      .then(({ page }) => isWanted() && morphChildren(holder, page.body))
      .catch(() => {}) // The next refresh reports a console that does not answer.
      .finally(() => loading.delete(holder) && !isWanted() && loadFragments());
  }
}

export function stayLive() {
  const zone = `firedamp_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  if (document.cookie.split("; ").includes(zone)) {
    loadFragments();
  } else {
    document.cookie = `${zone}; path=/; max-age=31536000; samesite=lax`;
    refresh();
  }
  startHorn();
  const pulse = new Worker("/static/pulse.js");
  pulse.onmessage = () => refresh().finally(() => pulse.postMessage(EVERY_MS));
  pulse.postMessage(EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
}
