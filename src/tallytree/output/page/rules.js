// The page's rules, and choosing among them. A side is a list of positions in `products`.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const products = data.products.map(([name, count, left, right], id) => (
  { id, name, count, total: { if: left, then: right, "": left + right }, held: 0 }
));
const has = (name) => data.names.includes(name);

const allRules = data.blocks.flatMap(({ sides, numbers }) => {
  const ends = [0, 0];
  return numbers[0].map((_, row) => {
    const [left, right] = sides.map(([lengths, items], at) => items.slice(ends[at], ends[at] += lengths[row]));
    const rule = { if: left, then: right };
    data.names.forEach((name, at) => {
      const value = numbers[at][row];
      rule[name] = value === Number.MAX_VALUE ? Infinity : value ?? NaN;
    });
    return rule;
  });
});

// A family is the rules that arrange the same products.
const families = new Map();
for (const rule of allRules) {
  const items = rule.if.concat(rule.then).sort();
  const key = `${items} ${rule.group}`;
  rule.family = families.get(key) ?? families.set(key, []).get(key);
  rule.family.push(rule);
  for (const item of items) products[item].held++;
}

const holds = (rule, product, side) =>
  (side !== "then" && rule.if.includes(product.id)) || (side !== "if" && rule.then.includes(product.id));

// 80%, 80 and 0.8 are one share. Null stands for no floor, and NaN for one that cannot be read.
function floorOf(name, text) {
  if (!text.trim()) return null;
  const [, digits, mark] = /^\s*(?:>=?|≥)?\s*(\d+[.,]?\d*|[.,]\d+)\s*([%x×]?)\s*$/i.exec(text) ?? [];
  const number = digits?.replace(",", ".");
  const isShare = name !== "lift";
  const percent = mark === "%" || (isShare && (number > 1 || (name === "support" && number == 1)));
  const floor = Number(percent ? number + "e-2" : number);
  return isShare && floor > 1 ? NaN : floor;
}

const bestIsLowest = (column) => !has(column) || data.lowestFirst.includes(column);

// The page's own order is by `data.by`, and it breaks ties.
function sorted(rules, column, ascending) {
  if (column === data.by && ascending === bestIsLowest(column)) return rules;
  const sign = ascending ? 1 : -1;
  if (has(column)) {
    return rules.toSorted(({ [column]: x }, { [column]: y }) => isNaN(x) - isNaN(y) || sign * ((x > y) - (x < y)));
  }
  return rules.toSorted(({ [column]: x }, { [column]: y }) => {
    const at = x.findIndex((item, place) => item !== y[place]);
    return sign * (at < 0 ? x.length - y.length : x[at] - (y[at] ?? -1));
  });
}

function oneOfEachFamily(rules) {
  const seen = new Set();
  return rules.filter((rule) => !seen.has(rule.family) && seen.add(rule.family));
}
