
// Unrelated packages read the same secrets, make the same checks and use the same encodings.
const COMMON_CATEGORIES = ["credential", "evasion", "obfuscation", "manifest", "archive", "coverage"];

// What ties a package to others: a host that one of its chains names, or a whole chain that ends in the same code.
function tiesOf(pkg) {
  const chains = pkg.findings.filter(
    (finding) => ["review", "block"].includes(finding.verdict) && !COMMON_CATEGORIES.includes(finding.category) && finding.trace.length > 1,
  );
  return [
    ...pkg.chain_hosts.map((host) => ({ key: `host ${host}`, label: host })),
    ...chains.map(({ fingerprint, trace, message }) => ({
      key: `chain ${fingerprint} ${trace.at(-1).excerpt.join("").trim()}`,
      label: `the chain “${message}”`,
    })),
  ];
}

// Groups the packages that are tied directly or through others, largest group first, and sets `campaign` on each.
function findCampaigns(packages) {
  const holders = new Map();
  for (const pkg of packages) {
    pkg.campaign = null;
    for (const { key } of tiesOf(pkg)) {
      if (!holders.has(key)) holders.set(key, new Set());
      holders.get(key).add(pkg);
    }
  }
  const campaigns = [];
  for (const first of packages) {
    const members = new Set([first]);
    const shared = [];
    for (const member of members) {
      for (const { key, label } of tiesOf(member)) {
        const others = holders.get(key) ?? new Set();
        holders.delete(key);
        if (others.size > 1) shared.push(label);
        for (const other of others) members.add(other);
      }
    }
    // The files of one release are no campaign.
    if (new Set([...members].map((member) => member.title)).size < 2) continue;
    // `shared` identifies the campaign in the URL, so equal labels are numbered.
    const twins = campaigns.filter((other) => other.label === shared[0]).length;
    const campaign = { members: [...members], label: shared[0], shared: twins > 0 ? `${shared[0]} (${twins + 1})` : shared[0] };
    for (const member of members) member.campaign = campaign;
    campaigns.push(campaign);
  }
  return campaigns.sort((a, b) => b.members.length - a.members.length);
}
