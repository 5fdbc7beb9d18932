// The report's charts: which runs may share an axis, and the lines, notes and SQL of each chart.

const AXES = {
  tokens: {
    column: "tokens",
    label: "tokens",
    lack: "a token count",
    isRough: (run) => run.token_basis === "estimated",
    doubt: "tokens are estimated",
  },
  step: {
    column: "step",
    label: "steps",
    isRough: (run) => ["epoch", "ordinal"].includes(run.step_basis),
    doubt: "the log has no steps, so this counts its epochs or records",
  },
  epoch: { column: "epoch", label: "epochs", lack: "epochs" },
  time: { column: "elapsed_s", lack: "a clock" },
};
const CARDS_AT_FIRST = 6;

function sqlText(text) {
  return `'${text.replaceAll("'", "''")}'`;
}

function sqlRuns(runs) {
  return `run_id in (${runs.map((run) => sqlText(run.id)).join(", ")})`;
}

function someNames(runs) {
  const names = runs.slice(0, 3).map((run) => run.name);
  return names.join(", ") + (runs.length > 3 ? ` and ${wholeNumber(runs.length - 3)} more` : "");
}

function sharedFolder(names) {
  let folder = names[0].slice(0, names[0].lastIndexOf("/") + 1);
  while (!names.every((name) => name.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, "");
  return names.length > 1 ? folder : "";
}

/** The charts of one section. */
class Curves {
  #metrics;
  #spec;
  #charts = new Map();
  #limit = CARDS_AT_FIRST;
  #draw;
  #search = h("input", {
    type: "search",
    placeholder: "Find a metric or group",
    ariaLabel: "Find a metric or group",
  });
  #cards = h("div.cards");
  #note = h("p.note.left-out");
  #more = h("button.more", { type: "button" });

  constructor(metrics, spec) {
    [this.#metrics, this.#spec] = [metrics, spec];
    this.element = h("div.curves", {}, this.#search, this.#note, this.#cards, this.#more);
    this.#search.oninput = () => this.#draw();
    this.#more.onclick = () => {
      this.#limit += 4 * CARDS_AT_FIRST;
      this.#draw();
    };
  }

  update(shown, options) {
    const isShown = new Set(shown);
    const placed = new Set();
    const unplaced = new Set();
    const panels = this.#metrics.flatMap((metric) => {
      const series = metric.series.filter(({ run }) => isShown.has(run));
      for (const each of series) (each[options.axis] ? placed : unplaced).add(each.run);
      const axisOf = ({ run }) =>
        JSON.stringify([
          metric.is_comparable || options.merge ? null : run.group,
          metric.is_loss ? run.unit : null,
        ]);
      return [...groupBy(series, axisOf)]
        .map(([axis, members]) => ({ id: metric.sql + axis, metric, members, parts: JSON.parse(axis) }))
        .filter(({ members }) => members.some((each) => each[options.axis]));
    });
    // Groups stay together, the largest first, after the charts that all runs share.
    const sizes = groupBy(shown, (run) => run.group);
    const size = ({ parts: [group] }) => sizes.get(group)?.length ?? shown.length + 1;
    panels.sort((a, b) => size(b) - size(a) || collator.compare(a.parts[0], b.parts[0]));
    const absent = [...unplaced].filter((run) => !placed.has(run));
    this.#note.textContent = absent.length
      ? `Left out for lack of ${AXES[options.axis].lack}: ${someNames(absent)}. Steps show every run.`
      : "";
    this.#search.hidden = panels.length <= CARDS_AT_FIRST && !this.#search.value;
    this.#draw = () => this.#show(panels, options);
    this.#draw();
    return panels.length + absent.length;
  }

  #show(panels, options) {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const found = panels.filter(({ metric, parts }) =>
      words.every((word) => `${metric.title} ${parts[0] ?? ""}`.toLowerCase().includes(word)),
    );
    const elements = found.slice(0, this.#limit).map(({ id, metric, members, parts }) => {
      if (!this.#charts.has(id)) this.#charts.set(id, new Chart(this.#spec));
      const count = members.filter((series) => series[options.axis]).length;
      const subtitle = [
        ...parts.filter(Boolean),
        counted(count, "run"),
        ...(members.some((series) => series.count) ? ["thinned"] : []),
      ].join(" · ");
      this.#charts.get(id).show(metric.title, subtitle, () => panelOf(metric, members, options));
      return this.#charts.get(id).element;
    });
    if (
      elements.length !== this.#cards.children.length ||
      elements.some((each, at) => each !== this.#cards.children[at])
    ) {
      this.#cards.replaceChildren(...elements);
    }
    this.#more.hidden = found.length <= this.#limit;
    this.#more.textContent = `Show more (${counted(found.length - elements.length, "chart")} left)`;
  }
}

function panelOf(metric, members, options) {
  const axis = AXES[options.axis];
  const drawn = members.filter((series) => series[options.axis]);
  const absent = members.filter((series) => !series[options.axis]).map(({ run }) => run);
  const longest = () => drawn.reduce((most, { time }) => time.reduce((a, b) => Math.max(a, b), most), 0);
  const [unit, unitName] = options.axis === "time" ? timeUnit(longest()) : [1];
  const weight = metric.is_noisy ? options.smooth : 0;
  let lines = drawn.map((series) => lineOf(series, metric.title, options.axis, unit, weight));
  if (options.seeds) lines = [...groupBy(lines, (line) => line.run.seed_set ?? line).values()].map(bandOf);
  const folder = sharedFolder(lines.map((line) => line.label));
  for (const line of lines) {
    const isEstimate = metric.is_in_tokens && line.run.token_basis === "estimated";
    line.label = (isEstimate ? "≈ " : "") + line.label.slice(folder.length);
  }
  const notes = [
    lines.some((line) => line.isDashed) && `Dashed: ${axis.doubt}.`,
    metric.is_in_tokens &&
      drawn.some(({ run }) => run.token_basis === "estimated") &&
      "≈ Tokens are estimated.",
    metric.is_loss &&
      drawn.some(({ run }) =>
        run.findings.some(({ kind, title }) => kind === "zero_loss" && title === metric.title),
      ) &&
      "A loss of exactly 0, which often stands for NaN, is drawn as ×.",
    absent.length && `Left out for lack of ${axis.lack}: ${someNames(absent)}.`,
  ];
  return {
    lines,
    xLabel: axis.label ?? `time (${unitName})`,
    logX: options.logX,
    logY: options.logY,
    hasOutliers: options.outliers,
    notes: notes.filter(Boolean),
    sql: [
      `select run_id, ${axis.column}, value`,
      metric.sql,
      `    and ${axis.column} is not null`,
      `    and ${sqlRuns(drawn.map(({ run }) => run))}`,
      "order by run_id, step;",
    ].join("\n"),
  };
}

function lineOf(series, title, axis, unit, weight) {
  const { run } = series;
  const known = [...series.value.keys()].filter((at) => series[axis][at] != null);
  known.sort((a, b) => series[axis][a] - series[axis][b]);
  const pick = (values) => known.map((at) => values[at]);
  const x = pick(series[axis]).map((value) => value / unit);
  const steps = pick(series.step);
  const y = pick(weight ? smoothed(series, weight) : series.value);
  const marks = [
    ...run.best.map((item) => ({ ...item, kind: "best", text: "best" })),
    ...run.findings.map((item) => ({ ...item, kind: "anomaly", text: item.kind.replaceAll("_", " ") })),
  ];
  const symbols = marks
    .filter((mark) => mark.title === title)
    .map(({ kind, text, step, value }) => ({
      kind,
      text,
      x: interpolated(steps, x, step),
      y: kind === "best" || value ? Number(value) : null,
    }));
  return {
    run,
    keys: [run.id],
    label: run.label,
    colour: run.colour,
    isDashed: Boolean(AXES[axis].isRough?.(run)),
    x,
    y,
    raw: weight ? pick(series.value) : null,
    symbols: symbols.filter((symbol) => symbol.x != null),
  };
}

function bandOf(lines) {
  const [{ run, colour }] = lines;
  if (lines.length === 1) return lines[0];
  const broken = lines.filter((line) => line.y.includes(null)).length;
  return {
    run,
    keys: lines.flatMap((line) => line.keys),
    label: `${run.seed_label} (mean of ${lines.length}${broken ? `, ${broken} with NaN` : ""})`,
    colour,
    isDashed: lines.some((line) => line.isDashed),
    ...averaged(lines),
  };
}
