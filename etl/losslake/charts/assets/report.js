// The report: joins the data up, and redraws every section when the table or a control changes.

/** Replace the run numbers in the data with the runs themselves. */
function linked(data) {
  data.runs.forEach((run, number) => {
    run.number = number;
    run.settings = new Map(run.settings);
    run.words = [run.name, run.id, run.group, run.status, run.format, run.tags].join(" ").toLowerCase();
    for (const item of [...run.best, ...run.findings]) item.run = run;
  });
  for (const series of data.metrics.flatMap((metric) => metric.series)) series.run = data.runs[series.run];
  return data;
}

/** The controls' state lives in the address, so that a reload or a link keeps it. */
function restoreControls(form, defaults) {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const name of ["axis", "smooth"]) form.elements[name].value = defaults[name];
  for (const [name, value] of saved) {
    const control = name === "filter" ? byId("filter") : form.elements.namedItem(name);
    if (control?.type === "checkbox") control.checked = true;
    else if (control) control.value = value;
  }
}

function readControls(form) {
  const entries = [...new FormData(form), ["filter", byId("filter").value]].filter(([, value]) => value);
  const options = Object.fromEntries(entries);
  form.querySelector("output").value = Number(options.smooth).toFixed(2);
  return { ...options, smooth: Number(options.smooth) };
}

function section(id, title, metrics, spec, cardOf) {
  const curves = new Curves(
    metrics.filter((metric) => metric.section === id),
    spec,
  );
  const rest = h("div.rest");
  const element = h("section", { id }, h("h2", {}, title), curves.element, rest);
  const link = h("button", { type: "button", onclick: () => element.scrollIntoView() }, title);
  byId("sections").append(element);
  document.querySelector("nav").append(link);
  return (shown, options) => {
    const card = cardOf?.(shown);
    rest.replaceChildren(card || "");
    element.hidden = link.hidden = !curves.update(shown, options) && !card;
  };
}

readData()
  .then(linked)
  .then((data) => {
    const { runs, metrics, spec } = data;
    const form = byId("controls");
    const table = new RunTable(runs, redrawSoon);
    const sections = [
      section("loss", "Loss", metrics, spec),
      section("evaluation", "Evaluation", metrics, spec, (shown) => bestCard(shown, table)),
      section("training", "Training", metrics, spec),
      section("speed", "Speed", metrics, spec, (shown) => timeCard(shown, table)),
      section("anomalies", "Anomalies", metrics, spec, (shown) => anomalyCard(shown, table)),
      section("settings", "Settings", metrics, spec, (shown) => settingsCard(shown, table)),
      section("problems", "Ingest problems", metrics, spec, (shown) => problemCard(shown, data)),
    ];
    byId("sections").append(...data.notes.map((note) => h("p.note", {}, note)));

    let timer;
    function redrawSoon() {
      clearTimeout(timer);
      timer = setTimeout(redraw, runs.length > 100 ? 150 : 0);
    }

    function redraw() {
      const options = readControls(form);
      const shown = table.update();
      byId("colours").replaceChildren(...colourRuns(shown, options.colour, options.seeds, data.palette));
      table.paint();
      for (const update of sections) update(shown, options);
      history.replaceState(null, "", `${location.href.split("#")[0]}#${new URLSearchParams(options)}`);
    }

    document.querySelector("h1").textContent = document.title;
    const groups = new Set(runs.map((run) => run.group)).size;
    byId("totals").textContent = [
      counted(runs.length, "run"),
      counted(groups, "group"),
      counted(data.points, "point"),
      data.made_at,
    ].join(" · ");
    const keys = ["group", "status", ...differingSettings(runs).slice(0, 100)];
    form.elements.colour.append(new Option("by run", ""), ...keys.map((key) => new Option(`by ${key}`, key)));
    form.elements.seeds.parentElement.hidden = !runs.some((run) => run.seed_set);
    form.elements.merge.parentElement.hidden = groups < 2;
    form.oninput = redrawSoon;
    byId("widen").onclick = () => (byId("widen").ariaPressed = byId("layout").classList.toggle("widened"));
    restoreControls(form, data.defaults);
    redraw();
  });
