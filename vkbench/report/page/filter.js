// What the text in a table's filter box means.

// A value in a case's id may hold spaces and commas of its own.
const BETWEEN_PARAMS = /,(?=[\w.]+=)/;

// Returns what the filter knows of a row: its id, its texts, and a map from each param and heading to its value.
function rowRecord(id, constants, headings, cells, amounts) {
  const lower = (text) => text.toLowerCase();
  const params = id.slice(id.indexOf("/") + 1).split(BETWEEN_PARAMS).map((param) => param.split(/=(.*)/, 2));
  const pairs = [...params, ...Object.entries(constants), ...headings.map((heading, column) => [heading, cells[column]])];
  return {
    id: lower(id),
    texts: cells.filter((_, column) => !amounts[column]).map(lower),
    values: new Map(pairs.map((pair) => pair.map(lower))),
  };
}

// Returns a test of a record.
function rowTest(query, records) {
  const whole = query.toLowerCase().trim();
  if (records.some((row) => row.id === whole)) return (row) => row.id === whole;
  const text = whole.replace(/^[\w-]+(\/|: )(?=[\w.]+=)/, "");
  const asTerms = termsTest(text.replace(/\s*=\s*/g, "=").split(/[\s,]+/));
  const asId = termsTest(text.split(BETWEEN_PARAMS));
  return (row) => asTerms(row) || (/^[\w.]+=/.test(text) && asId(row));
}

function termsTest(terms) {
  const tests = terms.filter(Boolean).map((term) => {
    // A minus before a digit is a number's sign, as in a bias of -1.
    const isExcluded = /^-\D/.test(term);
    const word = term.slice(Number(isExcluded));
    const [, name, value] = word.match(/^([^=]+)=(.*)$/) ?? [];
    let test = (row) => row.texts.some((text) => text.includes(word));
    if (name) test = (row) => row.values.has(name) && equals(row.values.get(name), value || "*");
    else if (Number.isFinite(Number(word))) test = (row) => row.texts.includes(word);
    return (row) => test(row) !== isExcluded;
  });
  return (row) => tests.every((test) => test(row));
}

// A cell such as "auto (480x270)" equals either of its words.
function equals(cell, value) {
  const pattern = new RegExp(`^${value.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*")}$`);
  return [cell, ...cell.split(/[\s()]+/)].some((word) => word && pattern.test(word));
}
