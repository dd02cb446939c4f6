// Buttons, dialogs and signing in. Everything is done through the JSON API.

import { steerCharts } from "./charts.js";
import { refresh, stayLive } from "./live.js";

const AT_ONCE = 4;
const LEFT_WITH = "firedamp-toast";
const busy = new WeakSet();
let toastTimer;

// Resolves to { ok, message, fatal, answer }. After a fatal failure, further requests would fail too.
export async function call(method, url, body) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    const answer = response.status === 204 ? {} : await response.json();
    const fatal = !response.ok && ![404, 409].includes(response.status);
    return { ok: response.ok, message: answer.message ?? answer.detail, fatal, answer };
  } catch {
    return { ok: false, message: "The console does not answer.", fatal: true };
  }
}

export function toast(message, failed = false) {
  showProgress(message);
  document.getElementById("toast").classList.toggle("failed", failed);
  toastTimer = setTimeout(() => showProgress(""), failed ? 15000 : 5000);
}

// This stays until the outcome takes its place.
function showProgress(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.classList.remove("failed");
  clearTimeout(toastTimer);
}

async function send(action, orders, fields = {}) {
  const queue = [...orders];
  const results = [];
  const work = async () => {
    while (queue.length && !results.some((result) => result.fatal)) {
      results.push(await call("POST", "/api/commands", { ...queue.shift(), ...fields, action }));
      if (queue.length) showProgress(`${results.length} of ${orders.length}…`);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  setTimeout(refresh, 150); // The change itself follows its answer through the broker.
  const failure = results.find((result) => !result.ok);
  if (orders.length === 1) return results[0];
  const done = results.filter((result) => result.ok).length;
  if (!done) return failure;
  const message = `Done for ${done} of ${orders.length} alarms. ${failure?.message ?? ""}`;
  return { ok: !failure, message };
}

export async function once(element, task) {
  if (busy.has(element)) return;
  busy.add(element);
  element.ariaBusy = "true";
  await task();
  element.ariaBusy = null;
  busy.delete(element);
}

const isFilled = (field) => (field.type === "checkbox" ? field.checked : field.value !== "");

export function fieldsOf(form) {
  const filled = [...form.elements].filter((field) => field.name && isFilled(field));
  const value = (field) => {
    if (field.type === "checkbox") return true;
    if (field.type === "number") return field.valueAsNumber;
    if (field.type === "datetime-local") return new Date(field.value).toISOString();
    return "json" in field.dataset ? JSON.parse(field.value) : field.value;
  };
  return Object.fromEntries(filled.map((field) => [field.name, value(field)]));
}

// On success the form is finished; otherwise it stays, with the reason and what was typed.
export function onSubmit(form, request, finish) {
  const failure = form.querySelector(".failure");
  failure.textContent = "";
  form.onsubmit = (event) => {
    event.preventDefault();
    once(form, async () => {
      const result = await request(fieldsOf(form));
      if (result.ok) finish(result);
      else failure.textContent = result.message;
    });
  };
}

function act(button) {
  const { action, subject } = button.dataset;
  const orders = JSON.parse(button.dataset.orders);
  const dialog = document.getElementById(`ask-${action}`);
  if (!dialog) {
    return once(button, async () => {
      showProgress("Sending…");
      const result = await send(action, orders);
      toast(result.message, !result.ok);
    });
  }
  const form = dialog.querySelector("form");
  form.reset();
  form.querySelector(".subject").textContent = subject;
  const request = async (fields) => {
    showProgress("Sending…");
    const result = await send(action, orders, fields);
    showProgress("");
    return result;
  };
  onSubmit(form, request, (result) => {
    dialog.close();
    toast(result.message);
    if (action === "forget") leaveFor("/fleet", result.message);
  });
  dialog.showModal();
}

function leaveFor(address, message) {
  sessionStorage.setItem(LEFT_WITH, message);
  location.replace(address);
}

function goBack() {
  const next = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.href);
  location.assign(next.origin === location.origin ? next : "/");
}

document.addEventListener("click", ({ target, detail }) => {
  if (detail > 1) return; // By a double click's second half, the next alarm may have moved up.
  const button = target.closest("button");
  if (button?.matches("[data-action]")) act(button);
  if (button?.matches("[data-close]")) button.closest("dialog").close();
  if (button?.id === "sign-out") call("DELETE", "/api/session").then(() => location.assign("/"));
});

const signIn = document.getElementById("sign-in");
if (signIn) onSubmit(signIn, (login) => call("POST", "/api/session", login), goBack);
if (document.getElementById("live")) {
  stayLive();
  steerCharts();
  toast(sessionStorage.getItem(LEFT_WITH) ?? "");
  sessionStorage.removeItem(LEFT_WITH);
}
