// Prints [offset, depth] for each place in a script where a statement can go. Depth counts enclosing functions, and
// offsets count UTF-16 units.
const source = require('node:fs').readFileSync(process.argv[2], 'utf8');
const places = [];
const pending = [[require('acorn').parse(source, { ecmaVersion: 'latest' }), 0]];
while (pending.length > 0) {
  const [node, depth] = pending.pop();
  if (node.type === 'Program' || node.type === 'BlockStatement') {
    for (const statement of node.body) if (!statement.directive) places.push([statement.start, depth]);
  }
  const inner = depth + (node.type.includes('Function') ? 1 : 0);
  for (const child of Object.values(node).flat()) if (typeof child?.type === 'string') pending.push([child, inner]);
}
console.log(JSON.stringify(places));
