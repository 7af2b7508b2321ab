
const POLL_MILLISECONDS = 30000;
const field = (label, input) => element("label", {}, label, input);
const moment = (time) => time.replace("T", " ").replace(/:\d\dZ$/, " UTC");

function decisionText({ action, by, time, expires, expired, reason }) {
  const until = expires ? `, ${expired ? "expired after" : "until"} ${expires}` : "";
  return `${action === "approve" ? "Approved" : "Denied"} by ${by} on ${moment(time)}${until}: ${reason}`;
}

// Runs what a button starts, and tells of its failure in `status`.
const attempt = (status, action) => async (event) => {
  event.preventDefault();
  status.textContent = "";
  try {
    await action();
  } catch (failure) {
    status.textContent = failure.message;
  }
};

// What a mirror adds to the page: its queue, fetched a part at a time, and decisions. The token stays in this tab's
// storage and travels in a header, so that no other site can make the browser send it.
class Desk {
  constructor({ root, first }, queue, redraw) {
    Object.assign(this, { root, first, queue, redraw, known: new Map(), session: {} });
    document.title = "pkgward queue";
    byId("desk").hidden = false;
    byId("sign-in").onsubmit = attempt(byId("notice"), () => this.signIn(byId("token").value.trim()));
    byId("sign-out").onclick = () => {
      sessionStorage.removeItem("token");
      location.reload();
    };
    byId("list-decisions").onclick = () => this.openDecisions();
    setInterval(() => this.isOpen && this.count(), POLL_MILLISECONDS);
  }

  async ask(path, { method = "GET", body, token = sessionStorage.getItem("token") } = {}) {
    const headers = { "X-Requested-With": "pkgward", ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(`${this.root}v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    const answer = await response.json().catch(() => null);
    if (response.ok && answer) return answer;
    throw Object.assign(new Error(answer?.detail ?? `The mirror answered with status ${response.status}.`), { status: response.status });
  }

  async signIn(token) {
    const session = await this.ask("session", { token }).catch((failure) => (failure.status === 401 ? {} : Promise.reject(failure)));
    if (!session.name) throw new Error("The mirror does not know this token.");
    sessionStorage.setItem("token", token);
    byId("token").value = "";
    await this.start();
  }

  async start() {
    this.tell("info", "loading", "");
    try {
      this.session = await this.ask("session").catch((failure) => (this.first ? {} : Promise.reject(failure)));
      this.known.clear();
      this.take(this.first ?? (await this.ask("queue?format=page")));
      this.first = null;
      this.isOpen = true;
    } catch (failure) {
      this.fail(failure);
    }
    const signedIn = Boolean(this.session.name && sessionStorage.getItem("token"));
    byId("sign-in").hidden = signedIn;
    byId("sign-out").hidden = !signedIn;
    byId("sign-out").textContent = `Sign out ${this.session.name}`;
    byId("list-decisions").hidden = !this.isOpen;
    byId("panes").hidden = !this.isOpen;
    if (this.isOpen) this.redraw();
  }

  tell(tone, word, text) {
    byId("outcome").replaceChildren(span(`badge ${tone}`, word), ` ${text}`);
  }

  fail(failure) {
    this.tell("error", "unknown", failure.status === 401 ? "Sign in to see what is held." : `The queue cannot be read: ${failure.message}`);
  }

  tellTotal(total) {
    this.queue.total = total;
    if (total === 0) return this.tell("allow", "empty", "No package is held.");
    const unlisted = !this.queue.fetchMore && total > this.queue.packages.length ? " Reload to list the new ones." : "";
    this.tell("block", "held", `${counted(total, "package")} ${total === 1 ? "needs" : "need"} a decision.${unlisted}`);
  }

  async count() {
    await this.ask("queue?format=json&limit=1").then(({ total }) => this.tellTotal(total), (failure) => this.fail(failure));
  }

  relist(packages) {
    for (const pkg of packages) this.known.set(pkg.sha256, Object.assign(pkg, { key: pkg.sha256 }));
    this.queue.list([...this.known.values()].filter((pkg) => pkg.admission.held));
  }

  take({ packages, next, total }) {
    this.next = next;
    this.queue.total = total;
    this.queue.fetchMore = next && (() => this.fetchMore());
    this.relist(packages.filter((pkg) => !this.known.has(pkg.sha256)));
    this.tellTotal(total);
  }

  // Gives whether it succeeded.
  fetchMore(limit = 200) {
    this.fetching ??= this.ask(`queue?format=page&limit=${limit}&after=${this.next}`)
      .then((page) => (this.take(page), true), (failure) => (this.fail(failure), false))
      .finally(() => (this.fetching = null));
    return this.fetching;
  }

  async fetchAll() {
    while (this.next && (await this.fetchMore(1000)));
  }

  // By a digest, or by its start.
  async find(key) {
    const known = () => [...this.known.values()].find((pkg) => isKeyOf(pkg, key));
    if (known()) return known();
    if (/^[0-9a-f]{64}$/.test(key)) await this.refresh(key).catch((failure) => failure.status === 404 || Promise.reject(failure));
    else await this.fetchAll();
    return known();
  }

  async refresh(sha256) {
    this.relist([await this.ask(`queue/${sha256}?format=page`)]);
  }

  async change(sha256, method, body) {
    await this.ask(`decisions/${sha256}`, { method, body });
    await this.refresh(sha256).catch((failure) => failure.status === 404 || Promise.reject(failure));
    await this.count();
    this.redraw();
  }

  view(pkg) {
    const { admitted, held, reason, decision, requests, places } = pkg.admission;
    const status = element("p", { className: "fault", role: "alert" });
    const isOwn = decision?.sha256 === pkg.sha256;
    const state = admitted ? "admitted" : held ? "held" : "refused";
    const overruled = !admitted && decision?.action === "approve" && !decision.expired;
    const clients = requests.by.map(({ client, count, last }) => `${client}: ${counted(count, "request")}, last on ${moment(last)}`);
    if (requests.clients > clients.length) clients.push(`and ${requests.clients - clients.length} more`);
    return element("section", { id: "admission" },
      paragraph("state", span(`badge ${admitted ? "allow" : "block"}`, state), " ", reason?.replace(/ \[sha256 \w+\]$/, "")),
      decision && paragraph("decision", !isOwn && `Carried over from version ${decision.version}. `, decisionText(decision), " ",
        isOwn && this.session.may_decide && button("withdraw", attempt(status, () => this.change(pkg.sha256, "DELETE")), "Withdraw")),
      overruled && paragraph("fault", "An approval lifts neither a denial in the policy nor an OSV record."),
      namedLists({ "asked by": clients, "seen as": places }),
      this.session.may_decide ? this.form(pkg, status) : paragraph("faint", "To decide, sign in with an analyst's token."),
      status);
  }

  form(pkg, status) {
    const reason = element("input", { id: "reason", required: true, maxLength: 2000, autocomplete: "off" });
    const expires = element("input", { id: "expires", type: "date", min: new Date().toISOString().slice(0, 10) });
    const decide = (action) => attempt(status, async () => {
      if (!form.reportValidity()) return;
      await this.change(pkg.sha256, "PUT", { action, reason: reason.value, ...(expires.value && { expires: expires.value }) });
      byId("detail").focus();
    });
    // Enter must not submit the form: a decision takes a press of its button.
    const form = element("form", { onsubmit: (event) => event.preventDefault() },
      field("Reason", reason), field("Last day (optional)", expires),
      !pkg.error && button("approve", decide("approve"), "Approve"), button("deny", decide("deny"), "Deny"));
    return form;
  }

  openDecisions() {
    const name = element("input", { type: "search", placeholder: "left-pad", autocomplete: "off" });
    const status = element("p", { className: "fault", role: "alert" });
    const list = element("ul");
    const more = button("", null, "Show more");
    const load = async (after = "") => {
      const { decisions, next } = await this.ask(`decisions?${new URLSearchParams({ name: name.value, after })}`);
      if (!after) list.replaceChildren();
      list.append(...decisions.map(item));
      if (list.children.length === 0 && !next) list.append(element("li", {}, "There is none."));
      Object.assign(more, { hidden: !next, onclick: attempt(status, () => load(next)) });
    };
    const item = (decision) => element("li", {},
      element("a", { href: `#${decision.sha256}`, onclick: () => dialog.close() },
        decision.package ? `${decision.package} ${decision.version}` : decision.sha256),
      ` ${decisionText(decision)} `,
      this.session.may_decide && button("withdraw", attempt(status, () => this.change(decision.sha256, "DELETE").then(() => load())), "Withdraw"));
    const form = element("form", { onsubmit: attempt(status, () => load()) },
      field("Package", name), element("button", {}, "Look up"), button("", () => dialog.close(), "Close"));
    const dialog = element("dialog", { ariaLabel: "Decisions", onclose: () => dialog.remove() }, element("h2", {}, "Decisions"), form, status, list, more);
    more.hidden = true;
    document.body.append(dialog);
    dialog.showModal();
    form.requestSubmit();
  }
}
