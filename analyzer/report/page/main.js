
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
let place = 0; // of the current package in the list, which it leaves when it is decided
let visits = 0;
const queue = new Queue(changeFilter);
const desk = byId("mirror") && new Desk(JSON.parse(byId("mirror").textContent), queue, () => followLink(true));
const findingViews = () => [...document.querySelectorAll(".finding")];

function showText(className, text) {
  byId("detail").replaceChildren(paragraph(className, text));
  current = null;
  queue.mark(null);
}

function show(pkg, findingIndex = -1) {
  if (!pkg) return showText("faint", desk && queue.total === 0 ? "Nothing waits for a decision." : "No package matches.");
  if (pkg !== current) {
    byId("detail").replaceChildren(packageView(pkg, about.rules, (campaign) => queue.reset(campaign)));
    byId("detail").scrollTop = 0;
    if (desk) [...document.querySelectorAll("main h2, main .story")].at(-1).after(desk.view(pkg));
  }
  current = pkg;
  if (queue.matches.includes(pkg)) place = queue.matches.indexOf(pkg);
  queue.mark(pkg);
  const views = findingViews();
  const chosen = views[Math.max(findingIndex, 0)];
  chosen?.fill();
  for (const view of views) view.open = view === chosen;
  if (findingIndex >= 0) chosen.scrollIntoView({ block: "nearest" });
}

function go(pkg, findingIndex = -1) {
  visits++;
  history.replaceState(null, "", linkTo(pkg, pkg?.findings[findingIndex], queue.query));
  show(pkg, findingIndex);
}

// Each filter is an entry of the history, but not each letter of a search.
async function changeFilter(query, isTyping) {
  const visit = ++visits;
  queue.apply(query);
  history[isTyping ? "replaceState" : "pushState"](null, "", linkTo(null, null, queue.query));
  // A filter or another order must see the whole queue.
  if (queue.query && queue.fetchMore) await desk.fetchAll();
  if (visit === visits) go(queue.matches.includes(current) ? current : queue.matches[0]);
}

// The URL ends in #PACKAGE/FINDING?FILTER, of which every part may be missing.
async function followLink(isRedraw) {
  if (desk && !desk.isOpen) return;
  const visit = ++visits;
  const [, key, fingerprint, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)\??(.*)/);
  queue.apply(query);
  if (isRedraw) current = null;
  let pkg = packages.find((other) => encodeURIComponent(other.key) === key) ?? packages.find((other) => isKeyOf(other, key));
  try {
    if (queue.query && queue.fetchMore) await desk.fetchAll();
    if (desk && key) pkg = await desk.find(key);
  } catch (failure) {
    return showText("fault", `The package of this link cannot be fetched: ${failure.message}`);
  }
  if (visit !== visits) return;
  // A mirror's queue moves, so the URL must name what is shown before anybody decides on it.
  if (!key) return desk ? go(queue.matches[0]) : show(queue.matches[0]);
  if (!pkg) return showText("fault missing", `The package that this link names is not ${desk ? "known to the mirror" : "in this report"}.`);
  const index = pkg.findings.findIndex((finding) => [finding.fingerprint, ...finding.aliases].includes(fingerprint));
  document.querySelector(".missing")?.remove();
  show(pkg, index);
  if (!fingerprint || index >= 0) return;
  for (const view of findingViews()) view.open = false;
  byId("detail").prepend(paragraph("fault missing", `The finding that this link names is not among those of ${pkg.title}.`));
}

async function movePackage(by) {
  const from = queue.matches.includes(current) ? place : by > 0 ? place - 1 : place;
  if (from + by >= queue.matches.length) await queue.fetchMore?.();
  const inList = byId("queue").contains(document.activeElement);
  if (queue.matches[from + by]) go(queue.matches[from + by]);
  (inList ? queue.rows[place] : byId("detail"))?.focus({ preventScroll: true });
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
  ["d", () => byId("detail").focus()],
  ["q", () => byId("queue").querySelector('[tabindex="0"]')?.focus()],
  ["t", switchTheme],
  ["/", () => byId("search").focus()],
]);

document.onkeydown = (event) => {
  if (event.target.closest("dialog")) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "search")) byId("detail").focus({ preventScroll: true });
  } else if (event.target.matches(".row") && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    event.preventDefault();
    movePackage(event.key === "ArrowDown" ? 1 : -1);
  } else if (KEYS.has(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
};

const failing = packages.filter((pkg) => VERDICTS.indexOf(pkg.verdict) <= VERDICTS.indexOf(about.fail_on)).length;
if (!desk) byId("outcome").append(
  span(`badge ${failing > 0 ? "block" : "allow"}`, failing > 0 ? "failed" : "passed"),
  ` ${failing.toLocaleString("en")} of ${counted(packages.length, "package")} ${failing === 1 ? "needs" : "need"} a decision`,
);
document.querySelector("h1").title = `version ${about.version}, rules ${about.digest.slice(0, 12)}`;
document.querySelector("nav").hidden = packages.length === 1;
byId("theme").onclick = switchTheme;
byId("skip").onclick = () => byId("detail").focus();
byId("queue").onclick = (event) => event.target.closest(".row") && byId("detail").focus();
window.onhashchange = () => followLink();
// The browser may have restored stale values into the controls.
window.onpageshow = () => queue.drawControls();

// Expand every section and list every package for printing.
window.onbeforeprint = () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const view of closed) {
    view.fill();
    view.open = true;
  }
  queue.drawUpTo(queue.matches.length);
  window.onafterprint = () => closed.forEach((view) => (view.open = false));
};

queue.list(packages);
(desk ? desk.start() : followLink()).then(() => byId(byId("panes").hidden ? "token" : "detail").focus({ preventScroll: true }));
