const FIRST_ROWS = 15;
const PAPER_WIDTH = 688;  // A4 within its margins, in pixels
const PAPER_SHRINKS = 0.76;  // how much smaller a table is in print
const PNG_SCALE = 3;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const button = (textContent, onclick) => make("button", { type: "button", textContent, onclick });

// Tables

function compareCells(first, second, sign) {
  if (!first.matches(".n")) {
    return sign * first.textContent.localeCompare(second.textContent, "en", { numeric: true });
  }
  const [a, b] = [first, second].map(cell => Number(cell.dataset.order?.replace("inf", "Infinity")));
  if (isNaN(a) || isNaN(b)) return isNaN(a) - isNaN(b);  // gaps come last either way
  return sign * ((a > b) - (a < b));
}

function makeSortable(table, show) {
  const headings = all("th", table);
  headings.forEach((heading, column) => {
    heading.replaceChildren(button(heading.textContent, () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach(other => other.removeAttribute("aria-sort"));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const rows = [...table.tBodies[0].rows];
      rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], sign));
      table.tBodies[0].append(...rows);
      show();
    }));
  });
}

// Adds a filter, and shows the first rows until all are asked for. Returns what redraws them.
function makeFilterable(table) {
  const filter = make("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const count = make("span", { className: "count", role: "status" });
  const more = button("", () => { whole = !whole; show(); });
  let whole = false;

  function show() {
    const wanted = filter.value.toLowerCase().split(/\s+/);
    const rows = [...table.tBodies[0].rows];
    const matching = rows.filter(row => {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      return wanted.every(word => text.includes(word));
    });
    const shown = new Set(whole ? matching : matching.slice(0, FIRST_ROWS));
    rows.forEach(row => { row.hidden = !shown.has(row); });
    const which = filter.value ? `${matching.length} rows that match “${filter.value}”` : `${rows.length} rows`;
    count.textContent = `Showing ${shown.size} of ${which}.`;
    more.textContent = whole ? "Show fewer" : "Show all";
    more.hidden = matching.length <= FIRST_ROWS;
  }

  filter.oninput = show;
  const tools = make("p", { className: "tools" });
  tools.append(filter, count, more);
  table.parentElement.before(tools);
  show();
  return show;
}

function fit(table, width) {
  table.classList.remove("cards");
  table.style.width = "min-content";
  const tooWide = table.offsetWidth > width;
  table.style.width = "";
  if (!tooWide) return;
  const titles = all("th", table).map(heading => heading.textContent);
  all("td", table).forEach(cell => { cell.dataset.title = titles[cell.cellIndex]; });
  table.classList.add("cards");
}

const printing = matchMedia("print");
const fitToScreen = table => fit(table, table.parentElement.clientWidth);
const watcher = new ResizeObserver(frames => requestAnimationFrame(() => {
  frames.forEach(frame => fitToScreen(frame.target.firstElementChild));
}));

for (const table of all("table")) {
  const length = table.tBodies[0].rows.length;
  const show = length > FIRST_ROWS ? makeFilterable(table) : () => {};
  if (length > 3) makeSortable(table, () => { show(); fitToScreen(table); });
  fitToScreen(table);
  watcher.observe(table.parentElement);
}

// Paper cannot be clicked, so folded tables are opened for it.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details:not([open])");
  openedForPrint.forEach(details => { details.open = true; });
  const width = printing.matches ? PAPER_WIDTH : PAPER_WIDTH / PAPER_SHRINKS;
  all("table").forEach(table => fit(table, width));
});
addEventListener("afterprint", () => {
  openedForPrint.forEach(details => { details.open = false; });
  all("table").forEach(fitToScreen);
});

// Figures and files

const viewer = document.getElementById("viewer");
viewer.querySelector("button").onclick = () => viewer.close();

function view(note, ...content) {
  viewer.querySelector("span").textContent = note;
  viewer.querySelector("div").replaceChildren(...content);
  viewer.showModal();
}

function enlarge(image, note = image.alt) {
  const width = Math.max(1.2 * image.getAttribute("width"), innerWidth - 50);
  view(note, make("img", { src: image.src, alt: image.alt, width }));
}

function savePng(image, name) {
  const [width, height] = ["width", "height"].map(side => PNG_SCALE * image.getAttribute(side));
  const canvas = make("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  make("a", { href: canvas.toDataURL("image/png"), download: `${name}.png` }).click();
}

// Only MLflow's copy has these. Its frame allows neither links to files nor downloads.
const embedded = JSON.parse(document.getElementById("embedded")?.textContent ?? "null");

for (const image of all("figure img")) {
  const section = image.closest("section");
  const files = section.querySelector(".files");
  image.onclick = () => enlarge(image);
  files.prepend(button("Enlarge", image.onclick));
  if (!embedded) {
    files.querySelector("a").after(button("Figure as PNG", () => savePng(image, section.id.slice(2))));
  }
}

for (const link of embedded ? all("a[data-file]") : []) {
  link.onclick = event => {
    event.preventDefault();
    const file = link.dataset.file;
    const note = `To download it, choose ${file} in MLflow's list of artifacts.`;
    if (file.endsWith(".svg")) enlarge(link.closest("section").querySelector("img"), note);
    else if (file in embedded) view(note, make("textarea", { readOnly: true, value: embedded[file] }));
    else view(`This file is too large to show here. ${note}`);
  };
}

for (const link of all("nav a")) {
  link.onclick = event => {
    event.preventDefault();  // MLflow's frame cannot navigate
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  };
}
