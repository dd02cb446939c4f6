// A calibration round. The form at the top holds what all of its records share.

import { call, fieldsOf, once, toast } from "./console.js";
import { refresh } from "./live.js";

const KEPT = "firedamp-round";
const shared = document.getElementById("round");

// The style sheet hides the fields that the chosen work does not need.
const inUse = (form) => [...form.elements].filter((field) => field.checkVisibility());

async function send(form, fields) {
  const result = await call("POST", "/api/commands", { ...JSON.parse(form.dataset.order), ...fields });
  toast(`${form.ariaLabel}: ${result.message}`, !result.ok);
  setTimeout(refresh, 150);
  return result.ok;
}

async function record(form) {
  const elements = [...inUse(shared), ...inUse(form)];
  if (!elements.every((field) => field.reportValidity())) return;
  if (!(await send(form, fieldsOf({ elements })))) return;
  form.reset();
  form.closest("li").nextElementSibling?.querySelector("[data-test]").focus();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form !== shared && !form.matches(".result")) return;
  event.preventDefault();
  if (form !== shared) once(form, () => record(form));
});

document.addEventListener("click", ({ target }) => {
  const form = target.closest("[data-test]")?.form;
  if (!form) return;
  once(form, async () => {
    if (await send(form, { action: "start_test", channel: null })) form.elements.as_found.focus();
  });
});

// A phone may reload the page between two sensors.
for (const [name, value] of JSON.parse(sessionStorage.getItem(KEPT + shared.dataset.since) ?? "[]")) {
  shared.elements[name].value = value;
}
shared.addEventListener("input", () => {
  sessionStorage.setItem(KEPT + shared.dataset.since, JSON.stringify([...new FormData(shared)]));
});
