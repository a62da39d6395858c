// The address holds the state. Every control writes to it, and `update` draws from it.
const PRODUCTS_LISTED = 25;
const FLOORS = ["support", "confidence", "lift"].filter(has);
const COLUMNS = ["if", "then", ...data.names.filter((name) => name !== "leverage" || name === data.by)];
const fields = byId("filters").elements;
const bestSellers = products.toSorted((a, b) => b.count - a.count || b.total[""] - a.total[""]);
const view = { matching: [], rows: [] };
let state, table, pendingCharts;

function go(changes, { remember = true } = {}) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) state.set(name, value);
    else state.delete(name);
  }
  history[remember ? "pushState" : "replaceState"](null, "", "#" + state);
  update();
}

function pick(product) {
  go({ product: product.name, side: "" });
  byId("rules-title").focus();
}

function show(rule) {
  const others = rule.family.filter((other) => other !== rule).slice(0, 200).map((other) => element("li", {}, element(
    "button", { onclick: () => show(other) }, ...ruleLine(other), ` (confidence ${spell("confidence", other.confidence)})`,
  )));
  byId("details-body").replaceChildren(
    ...explain(rule),
    element("p", {}, data.names.map((name) => `${name} ${spell(name, rule[name])}`).join(", ")),
    ...(others.length ? [element("h2", {}, "The same products, arranged otherwise"), element("ul", {}, ...others)] : []),
  );
  byId("details").showModal();
  byId("details").querySelector("button").focus();
}

function listProducts() {
  const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const wanted = folded(byId("find").value.trim());
  const words = wanted.split(/\s+/);
  const rank = ({ key }) => (key === wanted ? 0 : ` ${key}`.includes(` ${words[0]}`) ? 1 : 2);
  const found = bestSellers
    .filter((product) => words.every((word) => (product.key ??= folded(product.name)).includes(word)))
    .sort((a, b) => rank(a) - rank(b));
  byId("products").replaceChildren(...found.slice(0, PRODUCTS_LISTED).map((product) => {
    const share = product.count && data.transactions ? `in ${percent(product.count / data.transactions)}, ` : "";
    const button = element(
      "button",
      { onclick: () => pick(product), ariaPressed: product.name === state.get("product") },
      element("span", {}, product.name), " ", element("small", {}, share + plural(product.total[""], "rule")),
    );
    button.style.setProperty("--share", `${(100 * product.count) / (bestSellers[0].count || 1)}%`);
    return element("li", {}, button);
  }));
  const more = found.length - PRODUCTS_LISTED;
  byId("products-note").textContent = more > 0 ? `Type to find ${whole(more)} more.` : found.length ? "" : "No rule here has such a product.";
}

function readFloors() {
  return FLOORS.flatMap((name) => {
    const text = state.get(name) ?? "";
    const floor = floorOf(name, text);
    if (fields[name].value !== text) fields[name].value = text;
    fields[name].ariaInvalid = Number.isNaN(floor);
    const meant = name === "lift" ? `${floor} times as likely` : `${+(100 * floor).toPrecision(10)}%`;
    byId(`${name}-hint`).textContent = floor === null ? "" : Number.isNaN(floor) ? `Not used. Type a number ${fields[name].placeholder}.` : `${meant} or more`;
    return floor ? [[name, floor]] : [];
  });
}

function simplest(rules) {
  const cost = (rule) => (rule.count ? rule.if.length + rule.then.length : Infinity);
  return rules.reduce((best, rule) => (cost(rule) < cost(best) ? rule : best));
}

function order() {
  const column = COLUMNS.includes(state.get("sort")) ? state.get("sort") : data.by;
  return [column, bestIsLowest(column) !== state.has("reversed")];
}

function update() {
  state = new URLSearchParams(location.hash.slice(1));
  const name = state.get("product");
  const product = name === null ? null : products.find((own) => own.name === name) ?? { id: -1, name, total: {} };
  const side = product && ["if", "then"].includes(state.get("side")) ? state.get("side") : "";
  const floors = readFloors();
  const own = product ? allRules.filter((rule) => holds(rule, product, "")) : allRules;
  const passing = own.filter((rule) => floors.every(([measure, floor]) => rule[measure] >= floor));
  view.matching = sorted(side ? passing.filter((rule) => holds(rule, product, side)) : passing, ...order());
  view.rows = state.has("every") ? view.matching : oneOfEachFamily(view.matching);

  fields.every.checked = state.has("every");
  byId("sides").hidden = !product;
  for (const radio of product ? fields.side : []) {
    const words = { "": "All", then: "What leads to it", if: "What it leads to" }[radio.value];
    radio.checked = radio.value === side;
    radio.nextElementSibling.textContent = `${words} (${whole(passing.filter((rule) => holds(rule, product, radio.value)).length)})`;
  }
  byId("rules-title").textContent = product ? `Rules with ${product.name}` : "All rules";
  byId("clear").hidden = !product && !FLOORS.some((floor) => state.has(floor));
  const count = view.matching.length;
  const grouped = view.rows.length < count ? `, shown as ${plural(view.rows.length, "row")}: one for each set of products` : "";
  byId("matching").textContent = count ? `${plural(count, "rule")}${grouped}.` : `No rule ${floors.length ? "passes these filters" : "here has this product" + (side && " on that side")}.`;
  const [held, total] = product ? [own.filter((rule) => holds(rule, product, side)).length, product.total[side]] : [own.length, data.total];
  byId("missing").textContent = held < total
    ? `This page holds only ${whole(held)} of these ${whole(total)} rules, the best by ${data.by}. Filters, charts and exports see only those.` : "";
  for (const id of ["table-box", "exports", "reading", "graph-section", "scatter-section"]) byId(id).hidden = !count;
  if (count) byId("example").replaceChildren(...explain(simplest(view.rows)));
  listProducts();
  const [column, ascending] = order();
  table.order([COLUMNS.indexOf(column), ascending ? "asc" : "desc"]).draw();
  drawCharts();
}

// They wait for a pause in typing.
function drawCharts() {
  clearTimeout(pendingCharts);
  pendingCharts = setTimeout(() => {
    if (!view.rows.length) return;
    drawGraph(view.rows, show, pick);
    drawScatter(view.matching, show);
  }, 200);
}

// The library pages and draws. The rows come from here, which keeps it quick with very many.
function answer({ draw, start, length, order: [wanted] }, reply) {
  const asked = state && wanted && [COLUMNS[wanted.column], wanted.dir === "asc"];
  if (asked && String(asked) !== String(order())) {
    queueMicrotask(() => go({ sort: asked[0], reversed: asked[1] !== bestIsLowest(asked[0]) && "yes" }, { remember: false }));
  }
  reply({ draw, recordsTotal: view.rows.length, recordsFiltered: view.rows.length, data: view.rows.slice(start, start + length) });
}

function moreButton(rule) {
  const others = rule.family.length - 1;
  return element("button", { onclick: () => show(rule) }, others ? `Explain (+${whole(others)})` : "Explain");
}

const library = new Blob(JSON.parse(byId("table-library").textContent), { type: "text/javascript" });
const { jQuery } = await import(URL.createObjectURL(library));
const cellOf = (make) => ({ data: null, defaultContent: "", createdCell: (cell, _, rule) => make(cell, rule) });
table = jQuery(byId("rules")).DataTable({
  serverSide: true,
  ajax: answer,
  autoWidth: false,
  pageLength: 10,
  layout: { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: { paging: { buttons: 5, firstLast: false } } },
  language: { info: "Rows _START_ to _END_ of _TOTAL_" },
  orderMulti: false,
  columns: [
    ...COLUMNS.map((name) => ({
      title: name.replaceAll("_", " "),
      type: has(name) ? "num" : "string",
      className: has(name) ? "figure" : "side",
      orderSequence: bestIsLowest(name) ? ["asc", "desc"] : ["desc", "asc"],
      ...cellOf((cell, rule) => {
        cell.dataset.name = name;
        cell.replaceChildren(has(name) ? spell(name, rule[name]) : chips(rule, name));
      }),
    })),
    { title: "", orderable: false, ...cellOf((cell, rule) => cell.replaceChildren(moreButton(rule))) },
  ],
});

byId("filters").addEventListener("input", ({ target }) => {
  const typed = FLOORS.includes(target.name);
  go({ [target.name]: target.type === "checkbox" ? target.checked && "yes" : target.value }, { remember: !typed });
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  go(Object.fromEntries(["product", "side", ...FLOORS].map((name) => [name, ""])));
  byId("rules-title").focus();
});
byId("find").addEventListener("input", listProducts);
byId("find").addEventListener("keydown", (event) => event.key === "Enter" && byId("products").querySelector("button")?.click());
byId("details").addEventListener("click", ({ target }) => target === byId("details") && target.close());
byId("download").addEventListener("click", () => download(view.matching));
byId("copy").addEventListener("click", async ({ target }) => {
  target.textContent = await copy(view.matching).then(() => "Copied", () => "The browser refused");
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
byId("print").addEventListener("click", () => print());
addEventListener("beforeprint", () => byId("printed").replaceChildren(...printedTable(view.matching)));
addEventListener("afterprint", () => byId("printed").replaceChildren());
addEventListener("popstate", update);
addEventListener("pageshow", (event) => event.persisted && update());
addEventListener("resize", drawCharts);
update();
