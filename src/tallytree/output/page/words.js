// Rules and numbers in words. Labels enter the page only as text nodes.
const SHARES = ["support", "confidence", "antecedent_support", "consequent_support"];
const whole = new Intl.NumberFormat("en").format;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const money = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }).format;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => rounded(100 * share) + "%";
const namesOf = (side) => side.map((item) => products[item].name);

function spell(name, value) {
  if (Number.isNaN(value)) return "–";
  if (name === "group") return data.groups[value];
  if (name === "count") return whole(value);
  if (name === "value") return money(value);
  if (SHARES.includes(name)) return percent(value);
  return value && Math.abs(value) < 1e-4 ? value.toExponential(1) : rounded(value);
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// The commas are there for screen readers, and for whoever copies a selection.
function chips(rule, side) {
  const comma = () => element("span", { className: "comma" }, ", ");
  const parts = namesOf(rule[side]).flatMap((name) => [comma(), element("span", { className: `chip ${side}` }, name)]);
  return element("span", {}, ...parts.slice(1));
}

const ruleLine = (rule) => ["If ", chips(rule, "if"), " then ", chips(rule, "then")];

function explain(rule) {
  const list = new Intl.ListFormat("en-GB");
  const [left, right] = [rule.if, rule.then].map((side) => list.format(namesOf(side)));
  const within = has("group") ? ` of ${spell("group", rule.group)}` : "";
  const sentences = {
    support: `${plural(rule.count, "transaction")}${within} hold all of these products. That is how common the rule is.`,
    confidence: `Of the ${whole(Math.round(rule.count / rule.confidence))} transactions with ${left}, this share also has ${right}.`,
    lift: `In all transactions${within}, ${percent(rule.confidence / rule.lift)} have ${right}. With ${left} that is `
      + `${rounded(rule.lift)} times as likely. A lift of 1 would mean no link.`,
  };
  const terms = Object.keys(sentences).filter(has).map((name) => element(
    "div", {}, element("dt", {}, `${name} ${spell(name, rule[name])}`), element("dd", {}, sentences[name]),
  ));
  return [
    element("p", { className: "rule" }, ...ruleLine(rule)),
    rule.count ? element("dl", { className: "terms" }, ...terms) : element("p", {}, `No transaction${within} holds all of these.`),
  ];
}
