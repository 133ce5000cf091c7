// The form of a definition: rows to add and delete, the next reset, and a question before edits are lost.
import { draftOf, previewer } from "./fragments.js";

const [form, nextReset] = ["definition", "next-reset"].map((id) => document.getElementById(id));
// A form that has come back with an error holds edits from the start.
const saved = document.getElementById("problem") ? null : String(draftOf(form));
let isSent = false;

form.addEventListener("click", ({ target }) => {
  if (target.matches("[data-drop-row]")) target.parentElement.remove();
  if (!target.matches("[data-add-row]")) return;
  const template = target.previousElementSibling;
  template.before(template.content.cloneNode(true));
  template.previousElementSibling.querySelector("input").focus();
});
form.addEventListener("submit", () => (isSent = true));
addEventListener("beforeunload", (event) => isSent || String(draftOf(form)) === saved || event.preventDefault());

if (form.dataset.preview && nextReset) {
  const preview = previewer(form, nextReset);
  form.addEventListener("input", ({ target }) => target.name.startsWith("reset.") && preview());
  preview();
}
