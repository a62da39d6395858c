const GRAPH_RULES = 12;
const GRAPH_PRODUCTS = 18; // on each side
const MOST_POINTS = 1500;
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1d2733" };
const LIFT_COLOURS = [[0, "#e3a92b"], [0.5, "#d9594c"], [1, "#4b1d6b"]];

// Plotly reads a subset of HTML in every text, links included.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const linesOf = (text, width) => text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{1,${width}}`, "gu")) ?? [];
const wrapped = (text, width) => linesOf(text, width).map(plain).join("<br>");

function tooltip(rule) {
  const side = (word, items) => `<b>${word}</b> ${namesOf(items).map((name) => wrapped(name, 36)).join(",<br>")}`;
  const numbers = ["group", "support", "confidence", "lift"].filter(has).map((name) => `${name} ${plain(spell(name, rule[name]))}`);
  return [side("If", rule.if), side("then", rule.then), ...numbers].join("<br>");
}

// Nothing zooms or drags, so that a swipe scrolls the page.
async function draw(id, trace, layout, clicked) {
  const hoverlabel = { align: "left", bgcolor: "white", bordercolor: "#c3ccd6", font: FONT };
  const usual = { font: FONT, hoverlabel, margin: { l: 4, r: 4, t: 16, b: 16 }, dragmode: false, hovermode: "closest" };
  const width = byId(id).clientWidth;
  const chart = await Plotly.react(id, [trace], { ...usual, width, ...layout }, { displayModeBar: false });
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", (event) => clicked(event.points[0]));
}

// Of the rules that would cover each other, the first stands for all.
function thinned(rules, across) {
  let kept = rules;
  for (let steps = 160; kept.length > MOST_POINTS; steps /= 1.5) {
    const seen = new Set();
    kept = kept.filter((rule) => {
      const spot = Math.round(Math.log10(rule[across]) * steps) * 1000 + Math.round(rule.confidence * steps);
      return !seen.has(spot) && seen.add(spot);
    });
  }
  return kept;
}

function drawScatter(matching, show) {
  const across = has("support") ? "support" : "count";
  const occurring = matching.filter((rule) => rule.count);
  const rules = thinned(occurring, across).toReversed();
  byId("scatter-note").textContent = "Click a point for its rule."
    + (rules.length < occurring.length ? " Where many fall on one spot, the table's first is drawn." : "");
  const x = rules.map((rule) => rule[across]);
  const axis = (text, more) => ({ title: { text }, gridcolor: "#e8ecf1", zeroline: false, automargin: true, fixedrange: true, ...more });
  const colours = has("lift") && {
    color: rules.map((rule) => rule.lift),
    colorscale: LIFT_COLOURS,
    colorbar: { title: { text: "lift" }, thickness: 10, outlinewidth: 0 },
  };
  const marker = { size: 9, opacity: 0.85, line: { color: "white", width: 0.5 }, ...colours };
  const points = { x, y: rules.map((rule) => rule.confidence), marker, mode: "markers", hoverinfo: "text", hovertext: rules.map(tooltip) };
  const spread = Math.max(...x) > 20 * Math.min(...x) && { type: "log", dtick: "D2" };
  return draw("scatter", points, {
    height: 460,
    xaxis: axis(across, { tickformat: has("support") ? ".3~p" : ",", ...spread }),
    yaxis: axis("confidence", { tickformat: ".3~p" }),
  }, (point) => show(rules[point.pointIndex]));
}

function drawGraph(ranked, show, pick) {
  const rules = [];
  let ends = { if: [], then: [] };
  for (const rule of ranked.slice(0, GRAPH_RULES)) {
    const more = { if: [...new Set([...ends.if, ...rule.if])], then: [...new Set([...ends.then, ...rule.then])] };
    if (rules.length && Math.max(more.if.length, more.then.length) > GRAPH_PRODUCTS) break;
    rules.push(rule);
    ends = more;
  }
  const letters = Math.floor((byId("graph").clientWidth / 2 - 32) / 8.5);
  const items = [...ends.if, ...ends.then];
  const names = namesOf(items);
  const links = rules.flatMap((rule, at) => [
    ...rule.if.map((item) => ({ source: rules.length + ends.if.indexOf(item), target: at, value: 1 / rule.if.length, at })),
    ...rule.then.map((item) => (
      { source: at, target: rules.length + ends.if.length + ends.then.indexOf(item), value: 1 / rule.then.length, at }
    )),
  ]);
  const column = (name) => links.map((link) => link[name]);
  const pad = 6 + 16 * Math.max(...names.map((name) => linesOf(name, letters).length));
  const rows = Math.max(rules.length, ends.if.length, ends.then.length);
  const trace = {
    type: "sankey",
    arrangement: "fixed",
    textfont: { ...FONT, shadow: "none" },
    node: {
      label: [...rules.map(() => ""), ...names.map((name) => wrapped(name, letters))],
      color: [...rules.map(() => "#4b1d6b"), ...ends.if.map(() => "#2b6a8f"), ...ends.then.map(() => "#c9821f")],
      customdata: [...rules.map(tooltip), ...names.map((name) => wrapped(name, 36))],
      hovertemplate: "%{customdata}<extra></extra>",
      line: { width: 0 },
      thickness: 16,
      pad,
    },
    link: {
      source: column("source"),
      target: column("target"),
      value: column("value"),
      color: "rgba(120, 145, 170, 0.2)",
      customdata: links.map((link) => tooltip(rules[link.at])),
      hovertemplate: "%{customdata}<extra></extra>",
    },
  };
  return draw("graph", trace, { height: 40 + Math.ceil(1.55 * rows * pad) }, ({ source, pointNumber }) => {
    if (source) show(rules[links[pointNumber].at]);
    else if (pointNumber < rules.length) show(rules[pointNumber]);
    else pick(products[items[pointNumber - rules.length]]);
  });
}
