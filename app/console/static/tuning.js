// The pins of the Bands page. Each pin's text field is the truth, and is sent as typed;
// its handle on the chart only shows and edits that text.
import { Axis } from "./axis.js";
import { draftOf, previewer } from "./fragments.js";

// A pointer that moves less than this many pixels has clicked, not dragged.
const SLACK = 3;
const BINS_BY_KEY = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

const byId = (id) => document.getElementById(id);
const [form, list, plot, addButton] = ["tuning", "pins", "plot", "add-pin"].map(byId);
const axis = plot && new Axis(plot.dataset);
const draft = () => draftOf(form);
const applied = form.dataset.refused ? null : String(draft());
const preview = previewer(form, byId("plan"));
// Unapplied pins outlast a visit to another axis, period or page, until they are applied or discarded.
const SHELF = `pins of ${form.elements.board_uid.value}`;

function changed() {
  const isApplied = String(draft()) === applied;
  byId("unapplied").hidden = isApplied;
  addButton.disabled = list.children.length >= Number(form.dataset.maxPins);
  const kept = draft();
  kept.delete("csrf");
  if (isApplied) sessionStorage.removeItem(SHELF);
  else sessionStorage.setItem(SHELF, kept);
  preview();
}

function addField(text) {
  const item = list.appendChild(byId("pin-field").content.firstElementChild.cloneNode(true));
  item.querySelector("input").value = text;
  return item;
}

function restore(kept) {
  list.replaceChildren();
  kept.getAll("pin").forEach(addField);
  form.elements.version.value = kept.get("version");
  for (const name of ["auto", "even_out"]) form.elements[name].checked = kept.has(name);
}

function placeOf(event) {
  const box = plot.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

function addHandle(field, remove) {
  const handle = document.createElement("div");
  const flag = handle.appendChild(document.createElement("span"));
  Object.assign(handle, { className: "pin", tabIndex: 0, role: "slider", ariaLabel: "Pin" });

  function show() {
    const score = axis.parse(field.value);
    handle.hidden = score === null;
    if (handle.hidden) return;
    handle.style.left = `${100 * axis.place(score)}%`;
    // The flag leans inwards, so that it stays on the page at either end.
    flag.style.transform = `translateX(${-100 * axis.place(score)}%)`;
    handle.ariaValueNow = Math.round(100 * axis.place(score));
    handle.ariaValueText = flag.textContent = field.value;
  }

  function moveTo(score) {
    field.value = axis.format(score);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  // Where the flag was grabbed, so that the pin does not jump to the pointer, and where a drag began.
  let grip, pressedAt;
  handle.addEventListener("pointerdown", (event) => {
    [grip, pressedAt] = [placeOf(event) - axis.place(axis.parse(field.value)), event.clientX];
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId) || Math.abs(event.clientX - pressedAt) < SLACK) return;
    pressedAt = Infinity;
    moveTo(axis.scoreAt(placeOf(event) - grip));
  });
  handle.addEventListener("keydown", (event) => {
    const [score, bins] = [axis.parse(field.value), BINS_BY_KEY[event.key]];
    if (bins) moveTo(event.shiftKey ? score + BigInt(Math.sign(bins)) : axis.step(score, bins));
    else if (event.key === "Home" || event.key === "End") moveTo(axis.scoreAt(event.key === "End" ? 1 : 0));
    else if (event.key === "Delete" || event.key === "Backspace") remove();
    else return;
    event.preventDefault();
  });
  field.addEventListener("input", show);
  show();
  return plot.appendChild(handle);
}

function wire(item) {
  const field = item.querySelector("input");
  const fit = () => (field.size = Math.max(field.value.length, 9));
  const handle = axis && addHandle(field, remove);

  function remove() {
    item.remove();
    handle?.remove();
    changed();
    addButton.focus();
  }

  fit();
  field.addEventListener("input", fit);
  item.querySelector("button").addEventListener("click", remove);
  return { field, handle };
}

function addPin(place) {
  const item = addField(axis ? axis.format(axis.scoreAt(place)) : "");
  changed();
  return wire(item);
}

function middleOfWidestGap() {
  const scores = axis ? draft().getAll("pin").map((text) => axis.parse(text)) : [];
  const places = [0, 1, ...scores.filter((score) => score !== null).map((score) => axis.place(score))];
  places.sort((a, b) => a - b);
  const gaps = places.slice(1).map((end, index) => end - places[index]);
  const widest = gaps.indexOf(Math.max(...gaps));
  return places[widest] + gaps[widest] / 2;
}

// Pointing at a band lights it up in every chart.
function highlight({ target }) {
  const { first, last } = target.dataset;
  let label = target.querySelector(":scope > title")?.textContent;
  for (const shape of document.querySelectorAll("[data-first]")) {
    const isLit = Number(shape.dataset.first) <= Number(last) && Number(shape.dataset.last) >= Number(first);
    shape.classList.toggle("lit", isLit);
    if (isLit) label ||= shape.textContent;
  }
  if (label) byId("readout").textContent = label;
}

const isAnswer = form.dataset.refused || document.querySelector("[role=status]");
if (!isAnswer && sessionStorage.getItem(SHELF)) restore(new URLSearchParams(sessionStorage.getItem(SHELF)));
[...list.children].forEach(wire);
byId("discard").addEventListener("click", () => sessionStorage.removeItem(SHELF));
form.addEventListener("input", changed);
form.elements.auto.addEventListener("input", ({ target }) => (form.elements.even_out.checked = target.checked));
addButton.addEventListener("click", () => addPin(middleOfWidestGap()).field.select());
plot?.addEventListener("dblclick", (event) => {
  if (!addButton.disabled && !event.target.closest(".pin")) addPin(placeOf(event)).handle.focus();
});
plot?.parentElement.addEventListener("pointerover", highlight);
changed();
