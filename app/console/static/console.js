// What every page has: forms that are sent once, nothing stale after Back, and parts that keep current.
import { fetchFragment } from "./fragments.js";

const REFRESH_MS = 1000;
// After this long without an answer, a form may be sent again.
const PATIENCE_MS = 15_000;

// A page that answered a form takes the form's own address, so that a reload does not send the form again.
const hasOwnForm = "answersForm" in document.body.dataset && document.referrer.startsWith(`${location.origin}/`);
history.replaceState(null, "", hasOwnForm ? document.referrer : location.href);
// Back asks the server again: the session may be over, and a notice or a new key is shown only once.
addEventListener("pagehide", () => document.body.replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());

let sentAt = -Infinity;

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  const isRepeat = performance.now() - sentAt < PATIENCE_MS;
  if (isRepeat || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else sentAt = performance.now();
});
// The second half of a double click can land on a button of the page that the first half led to.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.type === "submit") event.preventDefault();
});

function replaceKeepingFocus(region, html) {
  const focused = region.contains(document.activeElement) ? document.activeElement.textContent : null;
  region.innerHTML = html;
  [...region.querySelectorAll("a")].find((link) => link.textContent === focused)?.focus({ preventScroll: true });
}

function isInUse(region) {
  const selection = getSelection();
  return region.matches(":active") || (!selection.isCollapsed && selection.containsNode(region, true));
}

async function keepCurrent(region) {
  let shown;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden || !document.getElementById("live")?.checked) continue;
    const html = await fetchFragment(region.dataset.live);
    if (html !== shown && !isInUse(region)) replaceKeepingFocus(region, (shown = html));
  }
}

document.querySelectorAll("[data-live]").forEach(keepCurrent);
document.querySelector(":is(input, select)[aria-invalid]")?.focus();
