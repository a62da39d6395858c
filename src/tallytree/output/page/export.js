// Every matching rule, for a spreadsheet or for paper.
const MOST_PRINTED = 5000;
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const noFormula = (text) => text.replace(/^(?=[-+=@])/, "'");
const sideText = (side) => namesOf(side).map((name) => (/,|^["[({]/.test(name) ? quoted(name) : name)).join(", ");

function sheetText(rules, separator) {
  const cell = (text) => (separator === "," || text.includes('"') ? quoted(noFormula(text)) : noFormula(text));
  const figure = (name, value) => (name === "group" ? cell(data.groups[value]) : Number.isNaN(value) ? "" : value);
  const rows = rules.map((rule) => [
    cell(sideText(rule.if)), cell(sideText(rule.then)), ...data.names.map((name) => figure(name, rule[name])),
  ]);
  return [["antecedent", "consequent", ...data.names], ...rows].map((row) => row.join(separator) + "\r\n").join("");
}

function download(rules) {
  const file = new Blob(["\ufeff", sheetText(rules, ",")], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "rules.csv" }).click();
}

const copy = (rules) => navigator.clipboard.writeText(sheetText(rules, "\t"));

function printedTable(rules) {
  const row = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const rows = rules.slice(0, MOST_PRINTED).map((rule) => row(
    "td", [sideText(rule.if), sideText(rule.then), ...data.names.map((name) => spell(name, rule[name]))],
  ));
  const note = rules.length > MOST_PRINTED ? `These are the first ${whole(MOST_PRINTED)}. The download has them all.` : "";
  const head = element("thead", {}, row("th", ["if", "then", ...data.names]));
  return [element("p", {}, note), element("table", {}, head, element("tbody", {}, ...rows))];
}
