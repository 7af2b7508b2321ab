
const VERDICTS = ["error", "block", "review", "sandbox", "allow"];
const FACETS = {
  verdict: (pkg) => [pkg.verdict],
  category: (pkg) => (pkg.categories ??= [...new Set(pkg.findings.map((finding) => finding.category))]),
};
const ROWS_AT_ONCE = 200;
const collator = new Intl.Collator("en", { numeric: true });
const ORDERS = new Map([
  ["risk", (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) || b.score - a.score],
  ["name", (a, b) => collator.compare(a.title, b.title)],
  ["findings", (a, b) => b.findings.length - a.findings.length],
]);

// A host is found whether it is typed defanged or not.
const searchable = (text) => text.toLowerCase().replaceAll("[.]", ".").replaceAll("hxxp", "http");

// The scanned folder's path is left out, or a search for it would match every package.
function searchTextOf(pkg) {
  pkg.searchText ??= searchable([
    pkg.name ? pkg.title : "",
    pkg.input.split("/").at(-1),
    pkg.error?.replaceAll(pkg.input, ""),
    ...pkg.findings.flatMap((finding) => [finding.rule, finding.message, finding.file.replace(pkg.input, ""), ...finding.attack]),
    ...[pkg.indicators, pkg.needs].flatMap((lists) => Object.values(lists).flat()),
    ...(pkg.admission?.requests.by ?? []).map(({ client }) => client),
  ].join("\n"));
  return pkg.searchText;
}

// The list of packages, with the charts and controls that filter it. The filter is a query string: `change` is asked to
// put a new one into the URL, and the controls are only ever drawn from the one that `apply` is given.
class Queue {
  // Where the list is only a part of a mirror's queue: the size of that, and how to fetch more of it.
  total = 0;
  fetchMore = null;

  constructor(change) {
    this.change = change;
    this.filter = new URLSearchParams();
    this.bars = { verdict: new Map(), category: new Map() };
    this.rows = [];
    byId("search").oninput = () => this.set("q", byId("search").value);
    byId("sort").onchange = () => this.set("sort", byId("sort").value === "risk" ? "" : byId("sort").value);
    byId("campaign").onchange = () => this.set("campaign", byId("campaign").value);
    byId("reset").onclick = () => this.reset();
  }

  get query() {
    return this.filter.toString();
  }

  set(name, value) {
    const filter = new URLSearchParams(this.filter);
    if (value) filter.set(name, value);
    else filter.delete(name);
    this.change(filter.toString(), name === "q" && this.filter.has("q"));
  }

  reset(campaign) {
    const kept = { sort: this.filter.get("sort"), campaign: campaign?.shared };
    this.change(new URLSearchParams(Object.entries(kept).filter(([, value]) => value)).toString());
  }

  chosen(facet) {
    return (this.filter.get(facet) ?? "").split(",").filter(Boolean);
  }

  // Takes another list, and keeps the filter and the place in it.
  list(packages) {
    this.packages = packages;
    this.campaigns = findCampaigns(packages);
    this.draw(this.rows.length);
  }

  apply(query) {
    const known = [...new URLSearchParams(query)].filter(
      ([name, value]) => value && (["q", "campaign", "verdict", "category"].includes(name) || (name === "sort" && ORDERS.has(value))),
    );
    const before = this.query;
    this.filter = new URLSearchParams(known);
    if (this.query !== before) this.draw(0);
    this.drawControls();
  }

  drawControls() {
    for (const [id, name, usual] of [["search", "q", ""], ["sort", "sort", "risk"], ["campaign", "campaign", ""]]) {
      const value = this.filter.get(name) ?? usual;
      if (byId(id).value !== value) byId(id).value = value;
    }
  }

  draw(rows) {
    const words = searchable(this.filter.get("q") ?? "").split(/\s+/).filter(Boolean);
    const campaign = this.filter.get("campaign");
    const tests = { campaign: (pkg) => !campaign || pkg.campaign?.shared === campaign };
    for (const [facet, valuesOf] of Object.entries(FACETS)) {
      const chosen = this.chosen(facet);
      tests[facet] = (pkg) => chosen.length === 0 || valuesOf(pkg).some((value) => chosen.includes(value));
    }
    const found = this.packages.filter((pkg) => words.every((word) => searchTextOf(pkg).includes(word)));
    // Each control's counts apply every filter but its own, so they tell what choosing a value would show.
    const passing = (except) => found.filter((pkg) => Object.keys(tests).every((name) => name === except || tests[name](pkg)));
    for (const facet of Object.keys(FACETS)) this.drawChart(facet, passing(facet));
    this.drawCampaigns(passing("campaign"));
    this.drawControls();
    this.matches = passing().sort(ORDERS.get(this.filter.get("sort") ?? "risk"));

    const isFiltered = [...this.filter.keys()].some((name) => name !== "sort");
    const whole = counted(this.fetchMore ? this.total : this.packages.length, "package");
    const loaded = this.packages.length.toLocaleString("en");
    const part = isFiltered ? `${this.matches.length.toLocaleString("en")} of ` : "";
    byId("count").textContent = this.fetchMore ? `${part}the first ${loaded} of ${whole}` : part + whole;
    byId("reset").hidden = !isFiltered;
    // Keep the leading rows that are unchanged. `rows` is 0 after a change of filter, which redraws all.
    const changed = this.rows.findIndex((row, index) => rows === 0 || row.pkg !== this.matches[index]);
    for (const row of changed < 0 ? [] : this.rows.splice(changed)) row.remove();
    this.drawUpTo(Math.max(rows, ROWS_AT_ONCE));
    this.mark(this.marked, false);
  }

  drawChart(facet, passing) {
    const tally = (packages) => {
      const counts = new Map();
      for (const value of packages.flatMap(FACETS[facet])) counts.set(value, (counts.get(value) ?? 0) + 1);
      return counts;
    };
    const [all, counts, chosen] = [tally(this.packages), tally(passing), this.chosen(facet)];
    const rank = (value) => (facet === "verdict" ? VERDICTS.indexOf(value) : -(all.get(value) ?? 0));
    const bars = [...new Set([...all.keys(), ...chosen])].sort((a, b) => rank(a) - rank(b)).map((value) => {
      const bar = this.barFor(facet, value);
      bar.children[1].style.width = `${(100 * (counts.get(value) ?? 0)) / Math.max(1, ...counts.values())}%`;
      bar.lastChild.textContent = counts.get(value) ?? 0;
      bar.setAttribute("aria-pressed", chosen.includes(value));
      return bar;
    });
    // Putting a bar back would take the focus from it.
    const chart = byId(`${facet}-chart`);
    if (bars.length !== chart.children.length || bars.some((bar, i) => bar !== chart.children[i])) chart.replaceChildren(...bars);
  }

  barFor(facet, value) {
    const toggle = () => {
      const chosen = this.chosen(facet);
      this.set(facet, (chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value]).join());
    };
    const bars = this.bars[facet];
    if (!bars.has(value)) bars.set(value, button(`bar ${value.replace(/\W/g, "-")}`, toggle, span("", value), element("i"), span("")));
    return bars.get(value);
  }

  drawCampaigns(passing) {
    const counts = new Map([...this.campaigns.map(({ shared }) => shared), ...this.filter.getAll("campaign")].map((shared) => [shared, 0]));
    for (const { campaign } of passing) {
      if (campaign) counts.set(campaign.shared, counts.get(campaign.shared) + 1);
    }
    const present = [...counts.values()].filter(Boolean).length;
    byId("campaign").hidden = counts.size === 0;
    byId("campaign").replaceChildren(
      element("option", { value: "" }, `All packages (${counted(present, "campaign")} among them)`),
      ...[...counts].map(([value, count]) => element("option", { value }, `${count} around ${value}`)),
    );
  }

  drawUpTo(count) {
    byId("more")?.remove();
    for (const pkg of this.matches.slice(this.rows.length, count)) {
      const requests = pkg.admission?.requests.count;
      const row = element("a", { className: `row ${pkg.verdict}`, href: linkTo(pkg, null, this.query), tabIndex: -1, pkg },
        badge(pkg.verdict), element("b", {}, pkg.title), span("faint", pkg.error ? "" : String(pkg.score)),
        (pkg.verdict !== "allow" || requests) && element("small", {}, requests && `${counted(requests, "request")} · `, pkg.headline));
      this.rows.push(row);
      byId("queue").append(row);
    }
    if (this.rows.length === this.matches.length && !this.fetchMore) return;
    byId("queue").append(Object.assign(button("", () => this.showMore(), "Show more"), { id: "more" }));
  }

  async showMore() {
    const shown = this.rows.length;
    if (shown === this.matches.length) await this.fetchMore?.();
    this.drawUpTo(shown + ROWS_AT_ONCE);
    this.rows[shown]?.focus();
  }

  // The list is one stop for the Tab key.
  mark(pkg, scroll = true) {
    this.marked = pkg;
    const index = this.matches.indexOf(pkg);
    if (index >= this.rows.length) this.drawUpTo(index + ROWS_AT_ONCE);
    byId("queue").querySelector("[aria-current]")?.removeAttribute("aria-current");
    byId("queue").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    this.rows[Math.max(index, 0)]?.setAttribute("tabindex", 0);
    this.rows[index]?.setAttribute("aria-current", true);
    if (scroll) this.rows[index]?.scrollIntoView({ block: "nearest" });
  }
}
