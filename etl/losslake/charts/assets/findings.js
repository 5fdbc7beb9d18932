// The report's tables and bars: best checkpoints, where the time went, anomalies, settings and problems.

const ROWS_AT_FIRST = 15;
const PHASES = {
  train: "#2f6fde",
  eval: "#1a9c5b",
  checkpoint: "#c79a00",
  startup: "#8a56d6",
  idle: "#d93654",
};
const SETTINGS_SHOWN = 40;

/** A table in a card, with further rows on request. A column is [heading, cell of an item, is a number]. */
function tableCard({ title, subtitle, columns, items, sql, extra }) {
  const body = h("tbody");
  const more = h("button.more", { type: "button", onclick: () => extend(200) });
  const tag = (name, isNumber) => (isNumber ? `${name}.number` : name);
  const extend = (count) => {
    for (const item of items.slice(body.children.length, body.children.length + count)) {
      body.append(
        h(
          "tr",
          {},
          columns.map(([, cell, isNumber]) => h(tag("td", isNumber), {}, cell(item))),
        ),
      );
    }
    more.hidden = body.children.length === items.length;
    more.textContent = `Show more (${counted(items.length - body.children.length, "row")} left)`;
  };
  extend(items.length <= ROWS_AT_FIRST + 5 ? items.length : ROWS_AT_FIRST);
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      columns.map(([heading, , isNumber]) => h(tag("th", isNumber), {}, heading)),
    ),
  );
  return h(
    "article.card",
    {},
    h("div.heading", {}, title && h("h3", {}, title), h("p", {}, subtitle)),
    extra,
    items.length > 0 && h("div.scroller", {}, h("table", {}, head, body)),
    more,
    sqlDetails(sql),
  );
}

function runColumn(table, runOf = (item) => item.run) {
  const cell = (run) =>
    h(
      "button.run",
      { type: "button", onclick: () => table.isolate(run) },
      swatch(run.colour),
      nameLabel(run.name),
    );
  return ["Run", (item) => cell(runOf(item))];
}

function bestCard(shown, table) {
  const items = shown.flatMap((run) => run.best);
  return (
    items.length > 0 &&
    tableCard({
      title: "Best checkpoints",
      subtitle: "The best evaluation of each metric whose direction is known",
      items,
      columns: [
        runColumn(table),
        ["Metric", (item) => `${item.title} ${item.goal === "min" ? "↓" : "↑"}`],
        ["Best", (item) => fixed(item.value), true],
        ["Last", (item) => fixed(item.last_value), true],
        ["Step", (item) => wholeNumber(item.step), true],
        ["Checkpoint", (item) => item.checkpoint],
      ],
      sql: `from best_checkpoints\nwhere goal is not null and ${sqlRuns(shown)};`,
    })
  );
}

function timeCard(shown, table) {
  const items = shown.filter((run) => run.phases.length);
  const isWhole = (run) => run.phases.every(({ share }) => share != null);
  const total = (run) =>
    isWhole(run) ? run.phases.reduce((sum, { seconds }) => sum + seconds, 0) : run.seconds;
  const told = ({ phase, seconds }) => `${phase} ${duration(seconds)}`;
  const bar = (run) => {
    if (!isWhole(run)) return h("span.note", {}, `${run.phases.map(told).join(", ")}; the rest is unknown`);
    const parts = Object.keys(PHASES)
      .flatMap((phase) => run.phases.filter((each) => each.phase === phase))
      .map((each) => {
        const percent = 100 * each.share;
        const style = `width: ${percent}%; background: ${PHASES[each.phase]}`;
        return h(
          "i",
          { title: `${told(each)}, ${percent.toFixed(1)}%`, style },
          percent >= 12 && `${Math.round(percent)}%`,
        );
      });
    return h("div.stack", {}, parts);
  };
  return (
    items.length > 0 &&
    tableCard({
      title: "Where the time went",
      subtitle:
        items.length < shown.length ? `Not known for ${counted(shown.length - items.length, "run")}` : "",
      extra: h(
        "div.legend",
        {},
        Object.entries(PHASES).map(([phase, colour]) => h("span", {}, swatch(colour), phase)),
      ),
      items,
      columns: [
        runColumn(table, (run) => run),
        ["Share", bar],
        ["Time", (run) => duration(total(run)), true],
        ["Steady tokens/s", (run) => roughly(run, shortNumber(run.tokens_per_s, 3)), true],
      ],
      sql: `from time_breakdown\nwhere ${sqlRuns(shown)};`,
    })
  );
}

function anomalyCard(shown, table) {
  const items = shown.flatMap((run) => run.findings).sort((a, b) => b.gravity - a.gravity);
  const affected = shown.filter((run) => run.anomalies).length;
  const total = shown.reduce((sum, run) => sum + run.anomalies, 0);
  const listed =
    total > items.length ? `; the first ${wholeNumber(items.length)} by run and kind are listed` : "";
  return tableCard({
    subtitle: total
      ? `${wholeNumber(total)} in ${counted(affected, "run")}${listed}`
      : "None in the runs shown",
    items,
    columns: [
      runColumn(table),
      [
        "Kind",
        (item) =>
          h(item.gravity ? "span.badge.error" : "span.badge.warning", {}, item.kind.replaceAll("_", " ")),
      ],
      ["Metric", (item) => item.title],
      ["Steps", ({ step, last_step }) => [...new Set([step, last_step])].map(wholeNumber).join(" – "), true],
      ["Value", (item) => shortNumber(item.value), true],
      ["Baseline", (item) => shortNumber(item.baseline), true],
    ],
    sql: `from anomalies\nwhere ${sqlRuns(shown)};`,
  });
}

/** A row per run, or for a few runs a row per setting. Values other than the commonest stand out. */
function settingsCard(shown, table) {
  const names = differingSettings(shown);
  const commonest = (name) =>
    [...groupBy(shown, (run) => run.settings.get(name))].sort((a, b) => b[1].length - a[1].length)[0][0];
  const cellFor = (name) => {
    const usual = commonest(name);
    return (run) =>
      h(
        run.settings.get(name) === usual ? "span" : "mark",
        { title: run.settings.get(name) ?? "" },
        run.settings.get(name),
      );
  };
  const isByRun = shown.length > 4;
  const cut =
    isByRun && names.length > SETTINGS_SHOWN
      ? `. The ${SETTINGS_SHOWN} commonest are listed; show up to four runs to see all`
      : "";
  const [, runCell] = runColumn(table, (run) => run);
  return tableCard({
    subtitle: names.length
      ? `${counted(names.length, "setting differs", "settings differ")} among the runs shown${cut}`
      : "No logged setting differs among the runs shown",
    items: !isByRun ? names : shown.filter((run) => names.some((name) => run.settings.has(name))),
    columns: isByRun
      ? [
          ["Run", runCell],
          ["Train loss", (run) => fixed(run.train_loss), true],
          ["Eval loss", (run) => fixed(run.eval_loss), true],
          ...names.slice(0, SETTINGS_SHOWN).map((name) => [name, cellFor(name)]),
        ]
      : [["Setting", (name) => name], ...shown.map((run) => [runCell(run), (name) => cellFor(name)(run)])],
    sql: `from param_diff\nwhere ${sqlRuns(shown)};`,
  });
}

function problemCard(shown, { problems }) {
  const total = problems[0]?.total;
  const ids = new Set(shown.map((run) => run.id));
  const items = problems.filter(({ run_id }) => run_id == null || ids.has(run_id));
  const cut =
    total > problems.length
      ? `. The report holds the gravest ${wholeNumber(problems.length)} of ${wholeNumber(total)}`
      : "";
  return tableCard({
    subtitle:
      (items.length ? "What was skipped, repaired or doubted" : "Nothing was skipped, repaired or doubted") +
      cut,
    items,
    columns: [
      ["Severity", ({ severity }) => h("span", { className: `badge ${severity}` }, severity)],
      ["File", ({ path, position }) => h("div.run", {}, nameLabel(position ? `${path}:${position}` : path))],
      ["Message", ({ message }) => h("div.prose", {}, message)],
    ],
    sql: `from problems\nwhere run_id is null or ${sqlRuns(shown)};`,
  });
}
