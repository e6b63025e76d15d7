// Reads a JSON list of documents, and prints what the reference implementation finds in each: its
// top-level fields as acts, or null if it is no executable document.
const fs = require("fs");
const { parse, isExecutableDefinitionNode } = require("graphql");

function actsIn(text) {
  let definitions;
  try {
    ({ definitions } = parse(text));
  } catch {
    return null;
  }
  if (!definitions.every(isExecutableDefinitionNode)) return null;
  const acts = new Set();
  const collect = (type, node, opened) => {
    for (const selection of node.selectionSet.selections) {
      const name = selection.name?.value;
      if (selection.kind === "Field") acts.add(`${type}:${name}`);
      else if (selection.kind === "InlineFragment") collect(type, selection, opened);
      else {
        for (const other of definitions) {
          if (other.operation || other.name.value !== name || opened.has(other)) continue;
          collect(type, other, opened.add(other));
        }
      }
    }
  };
  for (const one of definitions) if (one.operation) collect(one.operation, one, new Set());
  return [...acts];
}

process.stdout.write(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(actsIn)));
