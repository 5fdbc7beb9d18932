// The page that `losslake plot` writes: its panels, with tooltips and zoom.

readData().then(({ spec, panels, caption, notes }) => {
  document.querySelector("h1").textContent = document.title;
  byId("caption").textContent = `${caption} Drag to zoom.`;
  byId("notes").append(...notes.map((note) => h("p.note", {}, note)));
  for (const panel of panels) {
    const chart = new Chart(spec);
    chart.show(panel.title, panel.subtitle, () => panel);
    byId("panels").append(chart.element);
  }
});
