// The list of calls. The guard searches the whole log, and sends what matches a page at a time.

const MAX_RUNNING = 100;
// A page that is left open drops its oldest rows beyond this many.
const MAX_ROWS = 1000;

const duration = (ms) => (ms < 1000 ? `${Math.ceil(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

// By grant. The answer may be on another page than the call that uses it.
const approversOf = new Map();

class Row {
  inner = 0;
  count = element("i", {});
  approval = element("span", {});
  end = small();

  constructor(record) {
    const { time, team, summary: { label, who, tool, detail } } = record;
    const line = element(
      "summary",
      {},
      element("time", { title: time }, moment(time)),
      tag(label, label),
      element("span", {}, who || (team && small(team))),
      code(element("b", {}, tool), this.count, ` ${detail}`, this.approval),
      this.end,
    );
    this.details = element("details", {}, line, element("pre", {}, record.record));
    this.details.ontoggle = () => this.unfold();
    this.record = record;
    this.isRunning = record.call !== null;
    if (record.approvers) approversOf.set(record.grant, record.approvers);
  }

  advance(progress) {
    if (!progress || !this.isRunning) return;
    this.inner += progress.inner;
    if (this.inner) this.count.textContent = ` (calls: ${this.inner})`;
    if (progress.inner) this.unfold();
    this.isRunning = progress.ms === null;
    if (!this.isRunning) this.end.textContent = progress.kind?.replaceAll("_", " ") ?? duration(progress.ms);
  }

  // The calls that its code was allowed to make.
  unfold() {
    if (!this.inner || !this.details.open) return;
    // The main list tells of any failure, as it asks the same route.
    if (this.feed) return void this.feed.showNewer().catch(() => {});
    this.feed = new Feed({ parent: this.record.call }, this.record.seq);
    this.details.append(div("inner", ...this.feed.parts));
  }
}

class Feed {
  // Newest first.
  rows = [];
  limit = MAX_ROWS;
  list = div("rows");
  state = element("small", { role: "status" });
  more = element("button", { hidden: true, onclick: () => this.showOlder() }, "Show older");
  parts = [this.list, div("bar", this.state, this.more)];
  // One request at a time, as each starts where the one before has ended.
  turn = Promise.resolve();

  constructor(filters, floor = 0) {
    Object.assign(this, { filters, floor });
    this.showOlder();
  }

  inTurn(work) {
    const done = this.turn.then(work);
    this.turn = done.catch(() => {});
    return done;
  }

  async fetch(range) {
    const page = await api(`records?${new URLSearchParams({ ...this.filters, ...range })}`);
    return { ...page, rows: page.rows.map((record) => new Row(record)) };
  }

  showOlder() {
    this.more.hidden = true;
    this.state.textContent = "Searching…";
    this.inTurn(() => this.addOlder()).catch((error) => {
      this.state.replaceChildren(banner("deny", `The search failed: ${error.message}.`));
      Object.assign(this.more, { hidden: false, textContent: "Try again" });
    });
  }

  // In a long log, many requests may find nothing.
  async addOlder() {
    for (let found = 0; !found && this.older !== null && !this.isDropped; ) {
      const upto = this.older === undefined ? {} : { upto: this.older };
      const { rows, progress, older, last } = await this.fetch({ after: this.floor, ...upto });
      rows.forEach((row) => row.advance(progress[row.record.call]));
      this.rows.push(...rows);
      this.list.append(...rows.map((row) => row.details));
      this.last ??= last;
      this.older = older;
      found = rows.length;
    }
    this.limit = Math.max(this.limit, this.rows.length + MAX_RUNNING);
    this.tidy();
  }

  showNewer() {
    return this.inTurn(() => this.last !== undefined && this.addNewer());
  }

  async addNewer() {
    const running = this.rows.filter((row) => row.isRunning).slice(0, MAX_RUNNING);
    const calls = running.map((row) => row.record.call).join(",");
    const { rows, progress, older, last } = await this.fetch({ after: this.last, running: calls });
    if (last === this.last) return;
    // More has come than a page holds, or this is another log.
    if (older !== null || last < this.last) this.keep(0, older);
    [...running, ...rows].forEach((row) => row.advance(progress[row.record.call]));
    this.rows.unshift(...rows);
    this.list.prepend(...rows.map((row) => row.details));
    this.last = last;
    if (this.rows.length > this.limit) this.keep(this.limit, this.rows[this.limit].record.seq);
    this.tidy();
  }

  keep(count, older) {
    this.rows.splice(count).forEach((row) => row.details.remove());
    this.older = older;
  }

  tidy() {
    let policy;
    for (const { record, details, approval } of this.rows.toReversed()) {
      const { label, detail } = record.summary;
      // Every start of a guard records its policy. Only a change is news.
      if (label === "policy") [details.hidden, policy] = [detail === policy, detail];
      if (label === "approved" && approversOf.has(record.grant) && !approval.textContent) {
        approval.textContent = ` approved by ${approversOf.get(record.grant)}`;
      }
    }
    const end = this.rows.length ? "There is nothing older." : "Nothing in the whole log matches.";
    this.state.textContent = this.older === null ? end : "";
    Object.assign(this.more, { hidden: this.older === null, textContent: "Show older" });
  }
}

let feed;

function startFeed() {
  const filters = Object.fromEntries(new FormData($("#filters")));
  for (const end of ["since", "until"]) filters[end] &&= new Date(filters[end]).toISOString();
  if (JSON.stringify(filters) === JSON.stringify(feed?.filters)) return;
  if (feed) feed.isDropped = true;
  feed = new Feed(filters);
  $("#feed").replaceChildren(...feed.parts);
}

const showFeed = () => feed.showNewer();
