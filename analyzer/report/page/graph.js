
const ROLES = ["entry", "call", "decode", "guard", "source", "sink"];

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// Joins each node to those of the next stage. An edge that leaves a guard is dashed: it carries control, not data.
function drawEdges(graph, canvas) {
  const stages = [...graph.querySelectorAll(".stage")].map((stage) => [...stage.children]);
  const middle = (node) => node.offsetTop + node.offsetHeight / 2;
  canvas.replaceChildren();
  for (let i = 1; i < stages.length; i++) {
    for (const to of stages[i]) {
      const [x, y] = [to.offsetLeft, middle(to)];
      canvas.append(shape("polygon", { points: `${x},${y} ${x - 8},${y - 4} ${x - 8},${y + 4}` }));
      for (const from of stages[i - 1]) {
        const start = from.offsetLeft + from.offsetWidth;
        const bend = (start + x - 8) / 2;
        const d = `M${start},${middle(from)} C${bend},${middle(from)} ${bend},${y} ${x - 8},${y}`;
        canvas.append(shape("path", { d, class: from.classList.contains("guard") ? "control" : "" }));
      }
    }
  }
}

// A trace from left to right, a stage for each role. `choose` is given the index of a step.
function graphOf(trace, choose) {
  const nodes = trace.map((step, index) => {
    const place = step.layer ? `layer ${step.layer}` : step.file && `${step.file}:${step.line}`;
    const node = button(`node ${step.role}`, () => choose(index), badge(step.role), span("note", step.note), span("code faint", place));
    node.title = step.note;
    return node;
  });
  const stages = ROLES.map((role) => nodes.filter((_, index) => trace[index].role === role))
    .filter((stage) => stage.length > 0)
    .map((stage) => element("div", { className: "stage" }, stage));
  const canvas = shape("svg", { "aria-hidden": "true" });
  const graph = element("div", { className: "graph" }, canvas, stages);
  new ResizeObserver(() => drawEdges(graph, canvas)).observe(graph);
  return { graph, nodes };
}
