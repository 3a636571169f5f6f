// The page never waits for the server to show the next image: it holds a queue of them, already
// loaded, and sends answers in order. Names only ever become text nodes.

const TOKEN = new URLSearchParams(location.search).get("token");
const NO_LABEL = ""; // the background, among the guesses
const CLASS_KEYS = [..."1234567890acdefhijklmopqrtvwxyz"];
const MOST_COLUMNS = 8;
const SMALLEST_TILE_PX = 110;
const GRID_TITLE_PX = 60;
const LOADED_AHEAD = 6;
// A key this soon after the best guess has changed was meant for the guess before.
const REACTION_MS = 300;

let state = null; // the server's last word
let current = null; // the image on the screen
let guesses = []; // as they are shown
let guessChangedAt = -Infinity;
let grid = null; // {label, images, chosen}, where a label of null stands for the varied batch
let sending = Promise.resolve();
let isOver = false;
const answered = new Set(); // the server may not know yet
const passedOver = new Set(); // images that were unticked in a class's grid
const classKeys = new Map(); // a class keeps its key, whatever becomes of the others
const drawn = new Map();

const byId = (id) => document.getElementById(id);
const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token: TOKEN })}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (number) => number.toLocaleString("en");
const nameOf = (label) => (label === NO_LABEL ? "Background" : label);
const openImages = () => state.queue.filter((image) => !answered.has(image.number));

// Talking to the server

async function request(path, { query, body } = {}) {
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(address(path, query), post).catch(() => {
    throw new Error("the command is not running. Start it again to resume");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function inTurn(task) {
  sending = sending.then(task).catch((error) => complain(`That failed: ${error.message}.`));
}

async function follow() {
  while (!isOver) {
    try {
      state = await request("state", { query: { after: state?.version ?? "" } });
    } catch (error) {
      if (!isOver) complain(`The page has stopped: ${error.message}.`);
      isOver = true;
      return;
    }
    if (state.trouble) complain(state.trouble);
    else if (byId("trouble").textContent === drawn.get("trouble")) complain("");
    drawn.set("trouble", state.trouble);
    if (!current && openImages().length) show(openImages()[0]);
    draw();
  }
}

// What the user can do

function show(image) {
  current = image;
  inTurn(() => request(`show/${image.number}`, { body: {} }));
}

function answer(status, label = "") {
  const images = grid ? [...grid.chosen] : current ? [current] : [];
  if (isOver || !images.length) return;
  for (const image of images) answered.add(image.number);
  if (!current || answered.has(current.number)) current = openImages()[0] ?? null;
  const numbers = images.map((image) => image.number);
  const body = { images: numbers, status, label, showing: current?.number ?? null };
  const what = images.length > 1 ? `${images.length} images` : images[0].name;
  inTurn(async () => {
    try {
      await request("answer", { body });
    } catch (error) {
      for (const number of numbers) answered.delete(number);
      draw();
      throw new Error(`${what} was not saved, since ${error.message}`);
    }
    complain(state.trouble);
    say(`Saved ${what} as ${label || status}`);
  });
  if (grid) {
    if (label === grid.label) passOver();
    openGrid(grid.label);
  }
  draw();
}

const give = (label) => (label === NO_LABEL ? answer("background") : answer("labelled", label));

function accept() {
  const label = grid ? grid.label : guesses[0]?.label;
  if (label == null) byId("label").focus();
  else if (performance.now() - guessChangedAt > REACTION_MS) give(label);
  else say("The best guess has just changed. Look again.");
}

function undo() {
  inTurn(async () => {
    const images = await request("undo", { body: {} });
    for (const image of images) answered.delete(image.number);
    current = images[0];
    fitGrid();
    grid = images.length > 1 ? { label: grid?.label ?? null, images, chosen: new Set(images) } : null;
    say(`Undid ${images.length > 1 ? `${images.length} answers` : images[0].name}`);
    draw();
  });
}

function passOver() {
  for (const image of grid.images) passedOver.add(`${image.number} ${grid.label}`);
  for (const image of grid.chosen) passedOver.delete(`${image.number} ${grid.label}`);
}

// How many tiles there is room for. One that is off the screen would be confirmed unseen.
function fitGrid() {
  const { width, top } = document.querySelector("main").getBoundingClientRect();
  const height = innerHeight - (top + scrollY) - GRID_TITLE_PX - document.querySelector("footer").offsetHeight;
  const columns = Math.max(2, Math.min(MOST_COLUMNS, Math.floor(width / SMALLEST_TILE_PX)));
  byId("tiles").style.setProperty("--columns", columns);
  scrollTo(0, 0);
  return columns * Math.max(1, Math.floor(height / (width / columns)));
}

function openGrid(label) {
  const opening = (grid = { label, images: [], chosen: new Set(), isLoading: true });
  draw();
  inTurn(async () => {
    const offered = label === null ? openImages() : await request("grid", { query: { label } });
    if (grid !== opening) return;
    const images = offered
      .filter(({ number }) => !answered.has(number) && !passedOver.has(`${number} ${label}`))
      .slice(0, fitGrid());
    grid = { label, images, chosen: new Set(label === null ? [] : images) };
    draw();
  });
}

function switchView() {
  if (!grid) return openGrid(state.classes.length > 1 ? (guesses[0]?.label ?? state.classes[0][0]) : null);
  grid = null;
  draw();
}

function turnGrid(step) {
  const labels = [null, ...shownClasses().map(([label]) => label)];
  if (grid) openGrid(labels.at((labels.indexOf(grid.label) + step) % labels.length));
}

function finish() {
  inTurn(async () => {
    isOver = true;
    await request("finish", { body: {} });
    for (const part of [byId("work"), document.querySelector("header")]) part.hidden = true;
    byId("farewell").hidden = false;
  });
}

// Drawing

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const picture = ({ picture, name }) => element("img", { src: address(picture), alt: name, title: name });
const say = (text) => (byId("note").textContent = text);
const complain = (text) => Object.assign(byId("trouble"), { textContent: text, hidden: !text });

// A part is built again only if what it shows has changed, so that no click is lost.
function fill(id, content, build) {
  if (drawn.get(id) !== JSON.stringify(content)) byId(id).replaceChildren(...build());
  drawn.set(id, JSON.stringify(content));
}

function heading(label, figure) {
  if (label !== NO_LABEL && !classKeys.has(label)) classKeys.set(label, CLASS_KEYS[classKeys.size] ?? "");
  const className = label === NO_LABEL ? "label no-class" : "label";
  return [
    element("kbd", {}, (classKeys.get(label) ?? "b").toUpperCase()),
    element("span", { className, title: nameOf(label) }, nameOf(label)),
    element("span", { className: "figure" }, figure),
  ];
}

function shownClasses() {
  const { background } = state.answers;
  return background ? [...state.classes, [NO_LABEL, background]] : state.classes;
}

function drawSummary() {
  const { accuracy, answers, left, unread, broken } = state;
  byId("accuracy").textContent = accuracy === null ? "–" : percent(accuracy);
  byId("accuracy-note").textContent =
    accuracy === null ? "The accuracy shows once classes have a second image." : "expected right, by held-out answers";
  const most = Math.max(...shownClasses().map(([, size]) => size));
  fill("classes", [shownClasses(), grid?.label], () =>
    shownClasses().map(([label, size]) => {
      const onclick = () => (grid && grid.label !== null ? openGrid(label) : give(label));
      const properties = { className: "class", ariaCurrent: grid?.label === label, onclick };
      const button = element("button", properties, ...heading(label, count(size)));
      button.style.setProperty("--share", percent(size / most));
      return button;
    }),
  );
  const names = state.classes.map(([label]) => label);
  fill("names", names, () => names.map((value) => element("option", { value })));
  const counts = { labelled: answers.labelled, skipped: answers.skipped, unreadable: broken, left, "still to read": unread };
  const parts = Object.entries(counts).filter(([word, number]) => number || word === "left");
  byId("progress").textContent =
    `${parts.map(([word, number]) => `${count(number)} ${word}`).join(", ")}. Answers go to ${state.manifest}.`;
}

function drawSingle() {
  const isSame = drawn.get("picture") === JSON.stringify(current);
  const fresh = state.guesses[current.number] ?? (isSame ? guesses : []);
  if (!isSame) guessChangedAt = -Infinity;
  else if (guesses.length && fresh[0]?.label !== guesses[0].label) guessChangedAt = performance.now();
  guesses = fresh;
  fill("picture", current, () => [picture(current)]);
  byId("name").textContent = current.name;
  const advice = state.classes.length ? "" : "Press N and name this image's class, or G to name many at once.";
  fill("guesses", [guesses, advice], () => (guesses.length ? guesses.map(guessButton) : [element("p", { className: "quiet" }, advice)]));
  fill("ahead", openImages().slice(0, LOADED_AHEAD), () => openImages().slice(0, LOADED_AHEAD).map(picture));
}

function guessButton({ label, probability, examples }) {
  return element(
    "button",
    { className: "guess", onclick: () => give(label) },
    element("span", { className: "heading" }, ...heading(label, probability === null ? "" : percent(probability))),
    element("span", { className: "examples" }, ...examples.map(picture)),
  );
}

function drawGrid() {
  guessChangedAt = -Infinity;
  const { label, images, chosen, isLoading } = grid;
  byId("grid-title").textContent =
    label === null ? "Tick images of one class, and then give its key or name."
    : images.length || isLoading ? `Taken for ${nameOf(label)}. Untick any that are not.`
    : `No more images are taken for ${nameOf(label)}. The arrow keys turn to other classes.`;
  fill("tiles", [label, images], () =>
    images.map((image, place) => {
      const onclick = () => {
        if (!grid.chosen.delete(grid.images[place])) grid.chosen.add(grid.images[place]);
        draw();
      };
      return element("button", { className: "tile", onclick }, picture(image));
    }),
  );
  images.forEach((image, place) => (byId("tiles").children[place].ariaPressed = chosen.has(image)));
}

function draw() {
  if (isOver) return;
  drawSummary();
  if (grid) drawGrid();
  else if (current) drawSingle();
  byId("grid").hidden = !grid;
  byId("single").hidden = grid || !current;
  byId("waiting").hidden = grid || current;
  byId("waiting").textContent =
    state.left ? "Reading images…"
    : state.broken ? `No image is left, but for ${count(state.broken)} that cannot be used. The first: ${state.firstBroken}`
    : "Every image has an answer.";
  byId("switch-text").textContent = grid ? "One at a time" : "Grid";
  const size = grid ? grid.chosen.size : Number(current !== null);
  const label = grid ? grid.label : current && guesses[0]?.label;
  byId("accept-text").textContent = label == null ? "Accept" : grid ? `${size} are ${nameOf(label)}` : `It is ${nameOf(label)}`;
  byId("accept").disabled = !size || label == null;
  byId("background").disabled = byId("skip").disabled = !size;
  byId("undo").disabled = !state.canUndo;
  document.body.ariaBusy = !state.isCurrent;
}

// Keys and buttons

const ACTIONS = [
  ["accept", accept, "enter", " "],
  ["background", () => answer("background"), "b"],
  ["skip", () => answer("skipped"), "s"],
  ["undo", undo, "u", "backspace"],
  ["switch", switchView, "g"],
  ["finish", finish],
  [null, () => byId("label").focus(), "n"],
  [null, () => turnGrid(-1), "arrowleft"],
  [null, () => turnGrid(1), "arrowright"],
];
for (const [id, action] of ACTIONS) if (id) byId(id).onclick = () => state && action();

byId("naming").onsubmit = (event) => {
  event.preventDefault();
  const label = byId("label").value.trim();
  if (label) give(label);
  byId("label").value = "";
  byId("label").blur();
};

// A button that was clicked must not keep the focus, or Enter would press it again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button") && document.activeElement.blur());

document.addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (event.target === byId("label")) return key === "escape" && event.target.blur();
  if (!state || isOver || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("button") && ["enter", " "].includes(key)) return;
  const label = state.classes.find(([own]) => classKeys.get(own) === key)?.[0];
  const action = label ? () => give(label) : ACTIONS.find(([, , ...keys]) => keys.includes(key))?.[1];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(); // A held key would label images unseen.
});

follow();
