const PAGE_ROWS = 25;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const form = byId("filters");
const headings = [...document.querySelectorAll("th")];
const numberNames = Object.keys(data.numbers);

const allRules = data.numbers.count.map((_, row) => {
  const sides = data.sides.map((side) => side.items.slice(side.offsets[row], side.offsets[row + 1]));
  const [antecedent, consequent] = sides.map((side) => side.map((i) => data.labels[i]).join(", "));
  const rule = { sides, antecedent, consequent, both: antecedent + "\n" + consequent };
  for (const name of numberNames) rule[name] = data.numbers[name][row] ?? Infinity;
  return rule;
});

const bestIsLowest = (column) => !numberNames.includes(column) || data.lowerIsBetter.includes(column);
const view = { column: data.by, ascending: bestIsLowest(data.by), page: 0, rules: [] };

function matchingRules() {
  const fields = form.elements;
  const words = fields.search.value.normalize().toLowerCase().match(/"[^"]+"|\S+/g) ?? [];
  const wanted = words.map((word) => word.replace(/^"(.+)"$/, "$1"));
  const floors = ["support", "confidence", "lift"].map((n) => [n, Number(fields[n].value)]);
  return allRules.filter((rule) => {
    const text = rule[fields.side.value].toLowerCase();
    return wanted.every((word) => text.includes(word)) && floors.every(([n, low]) => rule[n] >= low);
  });
}

function compare(a, b) {
  const x = a[view.column], y = b[view.column];
  const sign = typeof x === "string" ? x.localeCompare(y, "en", { numeric: true }) : (x > y) - (x < y);
  return view.ascending ? sign : -sign;
}

function drawTable() {
  const body = document.querySelector("tbody");
  const pages = Math.max(1, Math.ceil(view.rules.length / PAGE_ROWS));
  body.replaceChildren();
  for (const rule of view.rules.slice(view.page * PAGE_ROWS, (view.page + 1) * PAGE_ROWS)) {
    const row = body.insertRow();
    for (const side of rule.sides) {
      const cell = row.insertCell();
      for (const item of side) {
        cell.appendChild(document.createElement("span")).textContent = data.labels[item];
      }
    }
    for (const name of numberNames) row.insertCell().textContent = formatNumber(name, rule[name]);
  }
  byId("page").textContent = `Page ${view.page + 1} of ${pages}`;
  byId("previous").disabled = view.page === 0;
  byId("next").disabled = view.page === pages - 1;
}

let pendingCharts;

function update() {
  view.rules = matchingRules().sort(compare);
  view.page = 0;
  const [shown, held] = [view.rules, allRules].map((rules) => formatNumber("count", rules.length));
  byId("matching").value = `${shown} of ${held} match`;
  for (const heading of headings) {
    const order = view.ascending ? "ascending" : "descending";
    heading.ariaSort = heading.dataset.column === view.column ? order : null;
  }
  drawTable();
  // The charts wait for a pause in typing.
  clearTimeout(pendingCharts);
  pendingCharts = setTimeout(() => {
    drawScatter(view.rules);
    drawGraph(view.rules, data.labels);
  }, 150);
}

for (const heading of headings) {
  heading.addEventListener("click", () => {
    const column = heading.dataset.column;
    view.ascending = column === view.column ? !view.ascending : bestIsLowest(column);
    view.column = column;
    update();
  });
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    view.page += step;
    drawTable();
  });
}
form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());

const commonNames = data.common.items.map((item) => data.labels[item]);
drawItems(commonNames, data.common.counts, data.transactions).then((chart) =>
  chart.on("plotly_click", (event) => {
    const name = commonNames[event.points[0].pointIndex];
    form.elements.search.value = name.includes('"') ? name : `"${name}"`;
    update();
  }),
);
update();
