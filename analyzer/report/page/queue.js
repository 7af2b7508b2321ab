
const VERDICTS = ["error", "block", "review", "sandbox", "allow"];
const ROWS_AT_ONCE = 200;
const collator = new Intl.Collator("en", { numeric: true });
const ORDERS = {
  risk: (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) || b.score - a.score,
  name: (a, b) => collator.compare(a.title, b.title),
  findings: (a, b) => b.findings.length - a.findings.length,
};

// A host is found whether it is typed defanged or not.
const searchable = (text) => text.toLowerCase().replaceAll("[.]", ".").replaceAll("hxxp", "http");

function searchTextOf(pkg) {
  const findings = pkg.findings.flatMap((finding) => [finding.rule, finding.message, finding.file, ...finding.attack]);
  pkg.searchText ??= searchable([pkg.title, pkg.input, pkg.error, ...findings, ...Object.values(pkg.indicators).flat()].join("\n"));
  return pkg.searchText;
}

// The list of packages, with the charts and controls that filter it.
class Queue {
  constructor(packages, onFilter) {
    this.packages = packages;
    this.onFilter = onFilter;
    this.campaigns = findCampaigns(packages);
    this.chosen = { verdict: new Set(), category: new Set() };
    this.drawChart("verdict", VERDICTS, (pkg) => [pkg.verdict]);
    this.drawChart("category", [], (pkg) => new Set(pkg.findings.map((finding) => finding.category)));
    byId("campaign").hidden = this.campaigns.length === 0;
    byId("campaign").append(
      element("option", { value: "" }, `All packages (${counted(this.campaigns.length, "campaign")} among them)`),
      ...this.campaigns.map(({ members, shared }, value) => element("option", { value }, `${members.length} around ${shared}`)),
    );
    for (const id of ["search", "sort", "campaign"]) byId(id).oninput = byId(id).onchange = () => this.filter();
    byId("reset").onclick = () => this.reset();
    this.match();
  }

  drawChart(facet, order, valuesOf) {
    const counts = new Map(order.map((value) => [value, 0]));
    for (const pkg of this.packages) {
      for (const value of valuesOf(pkg)) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
    const rows = [...counts].filter(([, count]) => count > 0);
    if (order.length === 0) rows.sort((a, b) => b[1] - a[1]);
    const most = Math.max(...counts.values());
    for (const [value, count] of rows) {
      const length = element("i");
      length.style.width = `${(100 * count) / most}%`;
      const toggle = () => {
        if (!this.chosen[facet].delete(value)) this.chosen[facet].add(value);
        bar.setAttribute("aria-pressed", this.chosen[facet].has(value));
        this.filter();
      };
      const bar = button(`bar ${value}`, toggle, span("", value), length, span("", String(count)));
      bar.setAttribute("aria-pressed", false);
      byId(`${facet}-chart`).append(bar);
    }
  }

  reset(campaign) {
    for (const values of Object.values(this.chosen)) values.clear();
    for (const bar of document.querySelectorAll(".bar")) bar.setAttribute("aria-pressed", false);
    byId("search").value = "";
    byId("campaign").value = campaign ? this.campaigns.indexOf(campaign) : "";
    this.filter();
  }

  filter() {
    if (this.match()) this.onFilter();
  }

  // False if nothing changed. The search box also reports a change as it loses focus, in the middle of a click on a row.
  match() {
    const { verdict, category } = this.chosen;
    const words = searchable(byId("search").value).split(/\s+/).filter(Boolean);
    const state = JSON.stringify([[...verdict], [...category], words, byId("campaign").value, byId("sort").value]);
    if (state === this.state) return false;
    this.state = state;
    this.matches = (this.campaigns[byId("campaign").value]?.members ?? this.packages)
      .filter((pkg) => verdict.size === 0 || verdict.has(pkg.verdict))
      .filter((pkg) => category.size === 0 || pkg.findings.some((finding) => category.has(finding.category)))
      .filter((pkg) => words.every((word) => searchTextOf(pkg).includes(word)))
      .sort(ORDERS[byId("sort").value]);
    const all = this.matches.length === this.packages.length;
    byId("count").textContent = `${all ? "" : `${this.matches.length.toLocaleString("en")} of `}${counted(this.packages.length, "package")}`;
    byId("reset").hidden = all;
    this.rows = [];
    byId("queue").replaceChildren();
    this.drawUpTo(ROWS_AT_ONCE);
    return true;
  }

  drawUpTo(count) {
    byId("more")?.remove();
    for (const pkg of this.matches.slice(this.rows.length, count)) {
      const row = element("a", { className: `row ${pkg.verdict}`, href: linkTo(pkg) },
        badge(pkg.verdict), element("b", {}, pkg.title), span("faint", pkg.error ? "" : String(pkg.score)),
        pkg.verdict !== "allow" && element("small", {}, pkg.headline));
      this.rows.push(row);
      byId("queue").append(row);
    }
    if (this.rows.length === this.matches.length) return;
    const more = button("", () => this.drawUpTo(this.rows.length + ROWS_AT_ONCE), "Show more");
    byId("queue").append(Object.assign(more, { id: "more" }));
  }

  mark(pkg) {
    const index = this.matches.indexOf(pkg);
    if (index >= this.rows.length) this.drawUpTo(index + ROWS_AT_ONCE);
    byId("queue").querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.rows[index]?.setAttribute("aria-current", true);
    this.rows[index]?.scrollIntoView({ block: "nearest" });
  }
}
