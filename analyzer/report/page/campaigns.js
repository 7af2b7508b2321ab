
// What ties a package to others: a host that one of its chains names, or a whole chain.
function tiesOf(pkg) {
  const chains = pkg.findings.filter(
    (finding) => ["review", "block"].includes(finding.verdict) && finding.category !== "coverage" && finding.trace.length > 1,
  );
  return [
    ...pkg.chain_hosts.map((host) => ({ key: `host ${host}`, label: host })),
    ...chains.map((finding) => ({ key: `chain ${finding.fingerprint}`, label: `the chain “${finding.message}”` })),
  ];
}

// Groups the packages that are tied directly or through others, largest group first, and sets `campaign` on each.
function findCampaigns(packages) {
  const holders = new Map();
  for (const pkg of packages) {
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
    const campaign = { members: [...members], shared: shared[0] };
    for (const member of members) member.campaign = campaign;
    campaigns.push(campaign);
  }
  return campaigns.sort((a, b) => b.members.length - a.members.length);
}
