// The account page. Each button names a dialog, and the request that the dialog's fields go into.

import { call, onSubmit, toast } from "./console.js";
import { refresh } from "./live.js";

function showToken(token) {
  const dialog = document.getElementById("issued");
  const field = dialog.querySelector("input");
  field.value = token;
  dialog.onclose = () => (field.value = "");
  dialog.showModal();
  field.select();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-ask]");
  if (!button) return;
  const { ask, method, url, subject, fields } = button.dataset;
  const dialog = document.getElementById(`ask-${ask}`);
  const form = dialog.querySelector("form");
  form.reset();
  form.querySelector(".subject").textContent = subject;
  onSubmit(form, (typed) => call(method, url, { ...JSON.parse(fields), ...typed }), ({ answer }) => {
    dialog.close();
    refresh();
    if (answer.token) showToken(answer.token);
    else toast("Done.");
  });
  dialog.showModal();
});
