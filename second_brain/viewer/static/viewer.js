// Every page works without this. It adds results as you type, the slider, and keys.

const DAY = 86400000;
const find = (selector) => document.querySelector(selector);

// One request at a time, and always one for the form's last state.
function keepLive(form) {
  let isBusy = false, isDue = false, timer;

  async function refresh() {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    find("#live").setAttribute("aria-busy", "true");
    try {
      while (isDue) {
        isDue = false;
        await show(`${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`);
      }
      find("#gone").hidden = true;
    } catch {
      find("#gone").hidden = false;
    }
    find("#live").removeAttribute("aria-busy");
    isBusy = false;
  }

  form.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(refresh, target.type === "search" ? 150 : 0);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    refresh();
  });
}

async function show(address) {
  const response = await fetch(`${address}&live`);
  if (response.status === 403) throw new Error("This run has ended.");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("#live") ?? page.querySelector("main");
  find("#live").replaceChildren(...fresh.children);
  find("#said").textContent = find("#live [data-say]")?.textContent ?? "";
  history.replaceState(null, "", address);
}

function tieSlider(slider) {
  const day = slider.form.elements.day, first = Date.parse(slider.dataset.first);
  slider.addEventListener("input", () => {
    day.valueAsNumber = first + slider.value * DAY;
    slider.setAttribute("aria-valuetext", day.value);
  });
  day.addEventListener("input", () => {
    slider.value = day.value ? (day.valueAsNumber - first) / DAY : slider.max;
  });
}

// Pointing at a dot, or reaching it by key, brings out its neighbours.
function highlight({ target }) {
  const graph = find(".graph"), dot = target.closest?.("[data-dot]")?.dataset.dot;
  if (!graph || dot === graph.dataset.chosen) return;
  const near = new Set([dot]);
  for (const line of graph.querySelectorAll("line")) {
    const ends = line.dataset.ends.split(" ");
    if (line.classList.toggle("near", ends.includes(dot))) ends.forEach((end) => near.add(end));
  }
  for (const each of graph.querySelectorAll("[data-dot]")) {
    each.classList.toggle("near", near.has(each.dataset.dot));
  }
  if (dot) graph.dataset.chosen = dot;
  else delete graph.dataset.chosen;
}

// A graph is one stop for Tab. Arrows go through its dots, or down a list of results.
function step(event) {
  const dot = event.target.closest("[data-dot]");
  const way = { ArrowDown: 1, ArrowUp: -1, ...(dot && { ArrowRight: 1, ArrowLeft: -1 }) }[event.key];
  const stops = [...document.querySelectorAll(dot ? "[data-dot]" : "[type=search], .rows > li > a")];
  const at = stops.indexOf(event.target);
  if (!way || at < 0) return;
  event.preventDefault();
  const next = dot ? stops.at((at + way) % stops.length) : stops[at + way];
  if (dot) [dot.tabIndex, next.tabIndex] = [-1, 0];
  next?.focus();
}

function toSearch(event) {
  if (event.target.matches("input[type=search], input[type=date], select")) return;
  event.preventDefault();
  if (find("#search")) find("#search").select();
  else location.assign("./#search");
}

document.querySelectorAll("form[data-live]").forEach(keepLive);
document.querySelectorAll("[data-first]").forEach(tieSlider);
document.addEventListener("pointerover", highlight);
document.addEventListener("focusin", highlight);
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  (event.key === "/" ? toSearch : step)(event);
});
