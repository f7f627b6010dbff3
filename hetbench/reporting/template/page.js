const FIRST_ROWS = 15;
const FIRST_CARDS = 6;
const ROWS_ON_PAPER = 40;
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

// Sorts and filters a table, and shows its first rows until all are asked for.
class LiveTable {
  constructor(table) {
    this.table = table;
    this.headings = all("th", table);
    this.whole = false;
    this.filter = make("input", {
      type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows", oninput: () => this.show(),
    });
    this.count = make("span", { className: "count", role: "status" });
    this.more = button("", () => { this.whole = !this.whole; this.show(); });
    this.tools = make("p", { className: "tools" });
    this.tools.append(this.filter, this.count, this.more);
    table.parentElement.before(this.tools);
    for (const heading of this.rows.length > 3 ? this.headings : []) {
      heading.replaceChildren(button(heading.textContent, () => this.sortBy(heading)));
    }
    this.show();
    // Also called when a folded table is opened.
    new ResizeObserver(() => requestAnimationFrame(() => this.show())).observe(table.parentElement);
  }

  get rows() {
    return [...this.table.tBodies[0].rows];
  }

  sortBy(heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    this.headings.forEach(other => other.removeAttribute("aria-sort"));
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const cell = row => row.cells[heading.cellIndex];
    this.table.tBodies[0].append(...this.rows.sort((a, b) => compareCells(cell(a), cell(b), sign)));
    this.show();
  }

  show() {
    const wanted = this.filter.value.toLowerCase().split(/\s+/);
    const matching = this.rows.filter(row => {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      return wanted.every(word => text.includes(word));
    });
    const first = onPaper && !this.table.closest("details") ? ROWS_ON_PAPER : FIRST_ROWS;
    this.showFirst(matching, first);
    if (!this.fits("") && !this.fits("tight")) {
      this.table.className = "cards";
      this.showFirst(matching, onPaper ? FIRST_ROWS : FIRST_CARDS);
      for (const cell of all("tr:not([hidden]) td", this.table)) {
        cell.dataset.title = this.headings[cell.cellIndex].textContent;
      }
    }
  }

  showFirst(matching, first) {
    const isShort = matching.length <= 1.5 * first;  // hiding so few would save nothing
    const shown = new Set(this.whole || isShort ? matching : matching.slice(0, first));
    const { rows, filter } = this;
    rows.forEach(row => { row.hidden = !shown.has(row); });
    const which = filter.value ? `${matching.length} rows that match “${filter.value}”` : `${rows.length} rows`;
    this.count.textContent = `Showing ${shown.size} of ${which}.`;
    this.more.textContent = this.whole ? "Show fewer" : "Show all";
    this.more.hidden = isShort;
    this.tools.hidden = rows.length <= first && !filter.value;
  }

  fits(className) {
    const { table } = this;
    const paper = matchMedia("print").matches ? PAPER_WIDTH : PAPER_WIDTH / PAPER_SHRINKS;
    table.className = className;
    table.style.width = "min-content";
    const needed = table.offsetWidth;
    table.style.width = "";
    return needed <= (onPaper ? paper : table.parentElement.clientWidth);
  }
}

let onPaper = false;
const tables = all("table").map(table => new LiveTable(table));

// Paper cannot be clicked, so folded tables are opened for it.
let folded = [];
function setPaper(wanted) {
  if (wanted && !onPaper) folded = all("details:not([open])");
  onPaper = wanted;
  folded.forEach(details => { details.open = wanted; });
  tables.forEach(table => table.show());
}
addEventListener("beforeprint", () => setPaper(true));
addEventListener("afterprint", () => setPaper(false));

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
