
function lineOf(number, text, marked) {
  if (!marked) return element("div", { className: "line" }, span("", String(number)), span("", text));
  const [before, rest] = marked;
  const target = rest.match(/^("[^"]*"|'[^']*'|[\w$.]+|.?)/u)[0];
  const code = span("", before, element("mark", {}, target), rest.slice(target.length));
  return element("div", { className: "line current" }, span("", String(number)), code);
}

const listingOf = (lines) => element("div", { className: "listing code", tabIndex: 0 }, lines);

function layerTitle(pkg, number) {
  const layer = pkg.layers[number - 1];
  const parent = layer.parent ? `, inside layer ${layer.parent}` : "";
  const encodings = layer.encodings.length > 0 ? `, behind ${layer.encodings.join(" and ")}` : "";
  return `Layer ${number}: ${layer.language} from ${layer.file}:${layer.line}${parent}${encodings}`;
}

// Where in its line a step points, or -1. Its excerpt may join several lines, so blanks do not count.
function columnIn(line, [before, rest]) {
  const squeezed = (text) => text.replace(/[\s…]/g, "");
  const [left, right, word] = [squeezed(before), squeezed(rest), rest.match(/^\s*([^\s…]{0,8})/)[1]];
  for (let at = word ? line.indexOf(word) : -1; at >= 0; at = line.indexOf(word, at + 1)) {
    const [ours, theirs] = [squeezed(line.slice(Math.max(at - before.length, 0), at)), squeezed(line.slice(at, at + rest.length))];
    const agrees = (method, a, b) => a[method](b) || b[method](a);
    if (agrees("endsWith", left, ours) && agrees("startsWith", right, theirs)) return at;
  }
  return -1;
}

// A layer's whole text, with the step's place marked if there is one.
function layerListing(layer, step) {
  const lines = layer.text.split("\n");
  if (!step) return listingOf(lines.map((text, index) => lineOf(index + 1, text)));
  // A report from an earlier release does not say which line it is.
  const found = step.layer_line ? step.layer_line - 1 : lines.findIndex((text) => columnIn(text, step.excerpt) >= 0);
  const at = columnIn(lines[found] ?? "", step.excerpt);
  const shown = lines.map((text, index) => lineOf(index + 1, text, index === found && at >= 0 && [text.slice(0, at), text.slice(at)]));
  // A long layer is cut, and the step may lie past the cut.
  return listingOf(at < 0 ? [...shown, lineOf("⋮", "", step.excerpt)] : shown);
}

// A report holds only the lines that some trace passes through.
function fileListing(pkg, step) {
  const known = new Map();
  for (const other of pkg.findings.flatMap((finding) => finding.trace)) {
    if (other.file === step.file && !other.layer) known.set(other.line, other);
  }
  known.set(step.line, step);
  const numbers = [...known.keys()].sort((a, b) => a - b);
  return listingOf(
    numbers.map((number, index) => [
      index > 0 && numbers[index - 1] !== number - 1 && lineOf("⋮", ""),
      lineOf(number, known.get(number).excerpt.join(""), number === step.line && step.excerpt),
    ]),
  );
}

function showSource(holder, pkg, step) {
  const layer = pkg.layers[step.layer - 1];
  const title = layer ? layerTitle(pkg, step.layer) : step.file && `${step.file}:${step.line}:${step.column}`;
  const listing = layer ? layerListing(layer, step) : step.excerpt.join("") && fileListing(pkg, step);
  holder.replaceChildren(element("p", { className: "place code faint" }, title), listing || "");
  if (listing) listing.scrollTop = listing.querySelector("mark").offsetTop - listing.clientHeight / 2;
}
