const GRAPH_RULES = 20;
const GRAPH_ITEMS = 60;
const ACCENT = "#2b6a8f";
const GRID = "#e8ecf1";
const LIFT_COLOURS = [[0, "#f2c14e"], [0.5, "#d9594c"], [1, "#4b1d6b"]];
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "autoScale2d"]],
};

function formatNumber(name, value) {
  if (value === Infinity) return "∞";
  if (name === "count" || Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en");
  return value === 0 || Math.abs(value) >= 0.001 ? value.toFixed(4) : value.toExponential(2);
}

// Plotly reads a subset of HTML in every text, links included.
function plain(text, most = 80) {
  const letters = [...text];
  const short = letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function describe(rule) {
  const numbers = ["support", "confidence", "lift"].map((n) => n + " " + formatNumber(n, rule[n]));
  return [plain(rule.antecedent), "⇒ " + plain(rule.consequent), numbers.join(", ")].join("<br>");
}

function draw(id, traces, layout, displayModeBar = "hover") {
  const font = { family: "system-ui, sans-serif", size: 12, color: "#1d2733" };
  const margin = { l: 10, r: 10, t: 24, b: 10 };
  const hoverlabel = { align: "left", bgcolor: "white", font };
  const usual = { font, margin, hoverlabel, showlegend: false, hovermode: "closest" };
  return Plotly.react(id, traces, { ...usual, ...layout }, { ...CONFIG, displayModeBar });
}

function axis(title, more) {
  return { title: { text: title }, gridcolor: GRID, zeroline: false, automargin: true, ...more };
}

function rulePoints(rules, x, y, size) {
  const marker = {
    size,
    color: rules.map((rule) => rule.lift),
    colorscale: LIFT_COLOURS,
    colorbar: { title: { text: "lift" }, thickness: 12, outlinewidth: 0 },
    showscale: rules.length > 0,
    opacity: 0.85,
    line: { color: "white", width: 0.5 },
  };
  return { x, y, marker, mode: "markers", hoverinfo: "text", hovertext: rules.map(describe) };
}

// Bars stand at numbers, because Plotly would read labels such as 007 as numbers or dates.
function drawItems(names, counts, transactions) {
  const places = names.map((_, i) => i);
  const bars = {
    type: "bar",
    orientation: "h",
    x: counts.map((count) => count / transactions),
    y: places,
    marker: { color: ACCENT },
    hoverinfo: "text",
    hovertext: names.map((name, i) => plain(name) + "<br>" + formatNumber("count", counts[i])),
  };
  const ticktext = names.map((name) => plain(name, 26) + " ");
  return draw("items", [bars], {
    xaxis: axis("support", { tickformat: "~%", fixedrange: true }),
    yaxis: axis("", { tickvals: places, ticktext, autorange: "reversed", fixedrange: true }),
  }, false);
}

function drawScatter(rules) {
  const byLift = [...rules].sort((a, b) => a.lift - b.lift);
  const x = byLift.map((rule) => rule.support), y = byLift.map((rule) => rule.confidence);
  const spread = Math.max(...x) > 20 * Math.min(...x);
  return draw("scatter", [rulePoints(byLift, x, y, 8)], {
    xaxis: axis("support", { type: spread ? "log" : "linear", dtick: spread ? "D2" : undefined, tickformat: ".3~p" }),
    yaxis: axis("confidence", { tickformat: "~%" }),
  });
}

function drawGraph(ranked, labels) {
  const rules = [], seen = new Set();
  for (const rule of ranked.slice(0, GRAPH_RULES)) {
    if (new Set([...seen, ...rule.sides.flat()]).size > GRAPH_ITEMS) break;
    rules.push(rule);
    for (const item of rule.sides.flat()) seen.add(item);
  }
  const items = [...seen];
  const node = (item) => rules.length + items.indexOf(item);
  const links = rules.flatMap((rule, i) => [
    ...rule.sides[0].map((item) => [node(item), i]),
    ...rule.sides[1].map((item) => [i, node(item)]),
  ]);
  const box = document.getElementById("graph");
  const nodes = placeNodes(rules.length + items.length, links, box.clientWidth, box.clientHeight);
  const x = nodes.map((n) => n.x), y = nodes.map((n) => n.y);
  const most = Math.max(...rules.map((rule) => rule.support));
  const sizes = rules.map((rule) => 8 + 14 * Math.sqrt(rule.support / most));
  const arrows = links.map(([from, to]) => ({
    ax: x[from], ay: y[from], axref: "x", ayref: "y", x: x[to], y: y[to], text: "",
    arrowhead: 2, arrowsize: 1.3, arrowwidth: 1,
    arrowcolor: to < rules.length ? "#a9bccb" : "#d99a4e",
    startstandoff: (sizes[from] ?? 20) / 2, standoff: (sizes[to] ?? 24) / 2 + 2,
  }));
  const names = items.map((item) => ({
    x: x[node(item)], y: y[node(item)], text: plain(labels[item], 24), showarrow: false,
    hovertext: plain(labels[item]), bgcolor: "rgba(230, 239, 245, 0.9)", borderpad: 2,
  }));
  const span = (values, margin) => ({
    visible: false,
    range: [Math.min(0, ...values) - margin, Math.max(0, ...values) + margin],
  });
  const points = rulePoints(rules, x.slice(0, rules.length), y.slice(0, rules.length), sizes);
  return draw("graph", [points], {
    xaxis: span(x, 80), yaxis: span(y, 20), annotations: [...arrows, ...names],
  });
}
