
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

// A layer's whole text, with the step's place marked if there is one.
function layerListing(layer, step) {
  const lines = layer.text.split("\n");
  if (!step) return listingOf(lines.map((text, index) => lineOf(index + 1, text)));
  const [before, rest] = step.excerpt;
  const needle = before + rest.replace(/…$/, "");
  // A report from an earlier release does not say which line it is.
  const found = lines.findIndex((text, index) => (!step.layer_line || index === step.layer_line - 1) && text.includes(needle));
  const shown = lines.map((text, index) => {
    if (index !== found) return lineOf(index + 1, text);
    // An excerpt runs to the end of its line, unless it was cut.
    const at = (rest.endsWith("…") ? text.indexOf(needle) : text.lastIndexOf(needle)) + before.length;
    return lineOf(index + 1, text, [text.slice(0, at), text.slice(at)]);
  });
  // A long layer is cut, and the step may lie past the cut.
  return listingOf(found < 0 ? [...shown, lineOf("⋮", "", step.excerpt)] : shown);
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
