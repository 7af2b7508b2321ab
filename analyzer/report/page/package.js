
const section = (title, ...body) => body.flat().some(Boolean) && [element("h3", {}, title), body.flat()];
const paragraph = (className, ...children) => element("p", { className }, ...children);
const bullets = (items) => items.length > 0 && element("ul", {}, items.map((item) => element("li", {}, item)));

function namedLists(lists) {
  const rows = Object.entries(lists)
    .filter(([, items]) => items.length > 0)
    .map(([name, items]) => [element("dt", {}, name), ...items.map((item) => element("dd", { className: "code" }, item))]);
  return rows.length > 0 && element("dl", {}, rows);
}

// The body is built when it is first opened, since a package may have hundreds.
function disclosure(className, title, build) {
  const details = element("details", { className }, element("summary", {}, title));
  details.fill = () => {
    if (details.children.length === 1) details.append(build());
  };
  details.firstChild.onclick = details.fill;
  return details;
}

const linkTo = (pkg, finding, query) =>
  `#${encodeURIComponent(pkg?.key ?? "")}${finding ? `/${finding.fingerprint}` : ""}${query ? `?${query}` : ""}`;
const isKeyOf = (pkg, key) => key.length >= 16 && pkg.sha256.startsWith(key);

// For pkgward.toml, which refuses it until it has a reason. A name must not widen it with a wildcard.
function waiverOf(pkg, finding) {
  const name = pkg.name.replace(/[^\w@%+./-]/g, "?") || "*";
  return `[[waiver]]\npackage = "${pkg.ecosystem}:${name}"\nfingerprint = "${finding.fingerprint}"\nreason = ""\n`;
}

function indicatorButtons(pkg) {
  const lines = (lists) => Object.values(lists).flat().join("\n");
  return lines(pkg.indicators) && element("div", { className: "copy-indicators" },
    copyButton("Copy them defanged", lines(pkg.indicators), "quiet"), copyButton("Copy them raw", lines(pkg.raw_indicators), "quiet"));
}

function findingBody(pkg, finding, rule) {
  const source = element("div", { className: "source-view" });
  const choose = (chosen) => {
    nodes.forEach((node, index) => node.setAttribute("aria-pressed", index === chosen));
    showSource(source, pkg, finding.trace[chosen]);
  };
  const { graph, nodes } = graphOf(finding.trace, choose);
  // At once for printing, and again after layout, so that the marked line can be scrolled to.
  if (nodes.length > 0) choose(nodes.length - 1);
  if (nodes.length > 0) queueMicrotask(() => choose(nodes.length - 1));
  const link = element("a", { className: "permalink", href: linkTo(pkg, finding) }, "link to this finding");
  const waivable = pkg.approve && ["review", "block"].includes(finding.verdict) && !finding.waived;
  return element("div", {},
    finding.waived && paragraph("", `Waived: ${finding.waived}`),
    graph,
    source,
    rule && paragraph("faint", rule.why, rule.lookalikes && ` Look-alikes: ${rule.lookalikes}`),
    paragraph("faint", [finding.rule, ...finding.attack, ""].join(" · "), link),
    waivable && copyButton("Copy its waiver", waiverOf(pkg, finding), "waiver"));
}

function findingView(pkg, finding, rules) {
  const title = [badge(finding.severity), finding.message, span("faint", ` · ${finding.when}`, finding.waived && " · waived")];
  return disclosure("finding", title, () => findingBody(pkg, finding, rules[finding.rule]));
}

function packageView(pkg, rules, showCampaign) {
  const { origin, campaign } = pkg;
  const facts = pkg.error ? [] : [pkg.ecosystem, `score ${pkg.score}`];
  facts.push(origin?.file ? `${origin.file}:${origin.line}` : pkg.input, pkg.route);
  const layers = pkg.layers.map((layer, index) =>
    disclosure("layer", layerTitle(pkg, index + 1), () => element("div", {}, layerListing(layer))));
  return element("article", {},
    element("h2", {}, badge(pkg.verdict), pkg.title, element("small", {}, pkg.meaning)),
    paragraph("faint", facts.filter(Boolean).join(" · ")),
    pkg.past && paragraph("story", `${pkg.past.note[0].toUpperCase()}${pkg.past.note.slice(1)}.`),
    pkg.story.map((text) => paragraph("story", text)),
    campaign && paragraph("campaign",
      `One of ${counted(campaign.members.length, "package")} in a campaign around ${campaign.shared}. `,
      button("", () => showCampaign(campaign), "List them")),
    section(`New since ${origin?.replaces}`, bullets(origin?.changes ?? [])),
    section("Evidence", pkg.findings.map((finding) => findingView(pkg, finding, rules))),
    section("What an analysis sandbox would miss", bullets(pkg.blind_spots)),
    section("Text that becomes code", layers),
    section("At install it needs", pkg.verdict !== "block" && namedLists(pkg.needs)),
    section("Indicators", namedLists(pkg.indicators), indicatorButtons(pkg)),
    section("What went unread", bullets(pkg.unread)),
    section("If you have read it and trust it", pkg.approve && copyButton("Copy the approve command", pkg.approve)));
}
