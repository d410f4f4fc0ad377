// Labelling by keyboard, and marking evidence. The form works without this, but for the evidence.
const desk = document.getElementById("desk");
const questions = [...desk.querySelectorAll(".question")];
const clauses = [...desk.querySelectorAll(".clause")];
const evidence = questions.map(() => []);
let current = 0;
let cursor = -1;

const input = (selector) => questions[current].querySelector(selector);
const isAnswered = (question) => question.querySelector("[type=radio]:checked");
const press = (action) => desk.querySelector(`button[value=${action}]`)?.click();

function draw() {
  questions.forEach((question, index) => {
    question.classList.toggle("current", index === current);
    const passages = evidence[index].map(({ field, start, end }) => ({ field, start, end }));
    question.querySelector("[type=hidden]").value = JSON.stringify(passages);
  });
  const ranges = (lists) => new Highlight(...lists.flat().map((passage) => passage.range));
  CSS.highlights?.set("evidence", ranges([evidence[current] ?? []]));
  CSS.highlights?.set("other-evidence", ranges(evidence.filter((_, index) => index !== current)));
}

function setEvidence(index, passages) {
  evidence[index] = passages;
  const items = passages.map((passage) => {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "link" });
    button.textContent = passage.range.toString();
    button.onclick = () => setEvidence(index, passages.filter((other) => other !== passage));
    const item = document.createElement("li");
    item.append(button);
    return item;
  });
  questions[index].querySelector(".evidence").replaceChildren(...items);
  draw();
}

function turnTo(index) {
  if (questions[index]) current = index;
  draw();
}

// The server counts characters, and JavaScript counts an emoji as two.
function offsetIn(piece, node, offset) {
  const before = new Range();
  before.selectNodeContents(piece);
  const place = before.comparePoint(node, offset);
  if (place) return Number(place < 0 ? piece.dataset.start : piece.dataset.end);
  before.setEnd(node, offset);
  return Number(piece.dataset.start) + [...before.toString()].length;
}

// Marks the range's part of the title or the text, or unmarks it if it was marked.
function mark(range) {
  const touched = [...desk.querySelectorAll("[data-start]")].filter((piece) => range.intersectsNode(piece));
  const parent = touched.at(-1)?.parentElement;
  const pieces = touched.filter((piece) => piece.parentElement === parent);
  if (!pieces.length) return;
  const field = parent.dataset.field;
  const start = offsetIn(pieces[0], range.startContainer, range.startOffset);
  const end = offsetIn(pieces.at(-1), range.endContainer, range.endOffset);
  if (start >= end) return;
  if (!parent.contains(range.startContainer)) range.setStart(parent, 0);
  if (!parent.contains(range.endContainer)) range.setEnd(parent, parent.childNodes.length);
  const marked = evidence[current];
  const others = marked.filter((other) => other.field !== field || other.start !== start || other.end !== end);
  if (others.length === marked.length) {
    input("[value=yes]").checked = true;
    others.splice(desk.dataset.mostPassages - 1, 1, { field, start, end, range });
  }
  setEvidence(current, others);
}

function markSelectionOr(clause) {
  const selection = getSelection();
  if (!selection.isCollapsed) {
    mark(selection.getRangeAt(0).cloneRange());
    selection.removeAllRanges();
  } else if (clause) {
    const range = new Range();
    range.selectNodeContents(clause);
    mark(range);
  }
}

function moveCursor(step) {
  clauses[cursor]?.classList.remove("cursor");
  cursor = Math.min(Math.max(cursor + step, 0), clauses.length - 1);
  clauses[cursor]?.classList.add("cursor");
  clauses[cursor]?.scrollIntoView({ block: "nearest" });
}

function goOn() {
  const open = questions.findIndex((question) => !isAnswered(question));
  if (open < 0) press("save");
  else turnTo(open);
}

function toggleGuideline() {
  const guide = document.getElementById("guide");
  guide.open = !guide.open;
  (guide.open ? guide : desk).scrollIntoView({ block: "nearest" });
}

// By the key's place, so that they also work while a Chinese input method is on.
const anyTime = { KeyU: () => press("undo"), KeyG: toggleGuideline };
const withAPost = {
  KeyY: () => (input("[value=yes]").checked = true),
  KeyN: () => {
    input("[value=no]").checked = true;
    setEvidence(current, []);
    turnTo(current + 1);
  },
  KeyB: () => input("[type=checkbox]").click(),
  KeyE: () => markSelectionOr(clauses[cursor]),
  KeyS: () => press("skip"),
  ArrowLeft: () => moveCursor(-1),
  ArrowRight: () => moveCursor(1),
  Enter: goOn,
  NumpadEnter: goOn,
  ...Object.fromEntries(questions.map((_, index) => [`Digit${index + 1}`, () => turnTo(index)])),
};

document.addEventListener("keydown", (event) => {
  const action = anyTime[event.code] ?? (questions.length ? withAPost[event.code] : undefined);
  const belongsToControl = event.target.closest(event.key === "Enter" ? "a, button, select, summary" : "select");
  if (!action || belongsToControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A held key would run through post after post.
  if (!event.repeat || event.code.startsWith("Arrow")) action();
});

desk.querySelector("article")?.addEventListener("mouseup", (event) => {
  if (event.button === 0) markSelectionOr(event.target.closest(".clause"));
});

questions.forEach((question, index) => {
  question.addEventListener("click", () => turnTo(index));
  question.querySelector("[value=no]").addEventListener("change", () => setEvidence(index, []));
});

// A second press of Undo before the page has changed would take back one label more than was meant.
let isSent = false;
desk.addEventListener("submit", (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
});
addEventListener("pageshow", () => (isSent = false));

draw();
desk.classList.add("ready");
