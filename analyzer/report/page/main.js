
const packages = JSON.parse(byId("packages").textContent);
const about = JSON.parse(byId("about").textContent);

// A link names a package by its digest, so that it also holds in a later report.
const byKey = new Map();
packages.forEach((pkg, index) => {
  const key = pkg.sha256.slice(0, 16) || pkg.input;
  pkg.key = byKey.has(key) ? `${key}-${index}` : key;
  byKey.set(pkg.key, pkg);
});

let current = null;
const queue = new Queue(packages, () => (queue.matches.includes(current) ? queue.mark(current) : go(queue.matches[0])));
const findingViews = () => [...document.querySelectorAll(".finding")];

function show(pkg, findingIndex = -1) {
  if (pkg !== current || !pkg) {
    const view = pkg ? packageView(pkg, about.rules, (campaign) => queue.reset(campaign)) : paragraph("faint", "No package matches.");
    byId("detail").replaceChildren(view);
    byId("detail").scrollTop = 0;
  }
  current = pkg;
  queue.mark(pkg);
  const views = findingViews();
  const chosen = views[Math.max(findingIndex, 0)];
  chosen?.fill();
  for (const view of views) view.open = view === chosen;
  if (findingIndex >= 0) chosen.scrollIntoView({ block: "nearest" });
}

function go(pkg, findingIndex = -1) {
  if (pkg) history.replaceState(null, "", linkTo(pkg, pkg.findings[findingIndex]));
  show(pkg, findingIndex);
}

function followLink() {
  const [key, fingerprint] = location.hash.slice(1).split("/");
  const pkg = packages.find((other) => encodeURIComponent(other.key) === key) ?? queue.matches[0];
  show(pkg, pkg?.findings.findIndex((finding) => finding.fingerprint === fingerprint));
}

function movePackage(by) {
  const next = queue.matches[queue.matches.indexOf(current) + by];
  if (next) go(next);
}

function moveFinding(by) {
  const index = findingViews().findLastIndex((view) => view.open) + by;
  if (current?.findings[index]) go(current, index);
}

function moveStep(by) {
  const nodes = [...(findingViews().findLast((view) => view.open)?.querySelectorAll(".node") ?? [])];
  const next = nodes[nodes.findIndex((node) => node.getAttribute("aria-pressed") === "true") + by];
  next?.click();
  next?.focus();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

const KEYS = new Map([
  ["j", () => movePackage(1)],
  ["k", () => movePackage(-1)],
  ["n", () => moveFinding(1)],
  ["p", () => moveFinding(-1)],
  ["l", () => moveStep(1)],
  ["h", () => moveStep(-1)],
  ["t", switchTheme],
  ["/", () => byId("search").focus()],
]);

document.onkeydown = (event) => {
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || event.key === "Enter") event.target.blur();
  } else if (KEYS.has(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
};

const failing = packages.filter((pkg) => VERDICTS.indexOf(pkg.verdict) <= VERDICTS.indexOf(about.fail_on)).length;
byId("outcome").append(
  span(`badge ${failing > 0 ? "block" : "allow"}`, failing > 0 ? "failed" : "passed"),
  ` ${failing.toLocaleString("en")} of ${counted(packages.length, "package")} ${failing === 1 ? "needs" : "need"} a decision`,
);
document.querySelector("h1").title = `version ${about.version}, rules ${about.digest.slice(0, 12)}`;
document.querySelector("nav").hidden = packages.length === 1;
byId("theme").onclick = switchTheme;
window.onhashchange = followLink;
followLink();
