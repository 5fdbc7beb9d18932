// One line chart in a card. Vega draws it; the pointer's feedback goes on an overlay, so hovering redraws nothing.

const POINTS_PER_CHART = 60000;
const MANY_LINES = 32;
const LEGEND_ENTRIES = 16;
const TOOLTIP_ROWS = 12;
const SYMBOL_KEYS = {
  best: "★ best",
  anomaly: "○ anomaly",
  non_finite: "× not finite",
  above: "▲ above",
  below: "▼ below",
};
const PADDING = { left: 52, right: 18, top: 10, bottom: 40 };

class Chart {
  static onScreen = new Set();
  static #byElement = new WeakMap();
  static #visibility = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        const chart = Chart.#byElement.get(target);
        Chart.onScreen[isIntersecting ? "add" : "delete"](chart);
        chart.#refresh();
      }
    },
    { rootMargin: "200px" },
  );
  static #sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) Chart.#byElement.get(target).#refresh();
  });

  /** Emphasise, in every chart, the lines that have one of these keys. */
  static highlight(keys) {
    for (const chart of Chart.onScreen) chart.#emphasise(keys);
    document.dispatchEvent(new CustomEvent("highlight", { detail: keys }));
  }

  #spec;
  #build;
  #panel;
  #view;
  #drawn = [];
  #drawnSize;
  #scales;
  #zoom;
  #dragStart;
  #heading = h("div.heading");
  #below = h("div.below");
  #key = h("p.note.key");
  #canvas = h("div.canvas");
  #emphasis = svg("g", {});
  #pointer = svg("g", {});
  #overlay = svg("svg", { class: "overlay" });
  #area = h("div.area", { role: "img" }, this.#canvas, this.#overlay);
  #reset = h("button", { type: "button", hidden: true, onclick: () => this.#zoomTo(null) }, "Reset zoom");

  constructor(spec) {
    this.#spec = spec;
    const enlarge = h("button.enlarge", { type: "button", title: "Enlarge", ariaLabel: "Enlarge" }, "⤢");
    enlarge.onclick = () => this.element.classList.toggle("large");
    this.element = h(
      "article.card",
      {},
      h("div.top", {}, this.#heading, this.#reset, enlarge),
      this.#area,
      this.#below,
    );
    this.#overlay.append(this.#emphasis, this.#pointer);
    Object.assign(this.#overlay.style, {
      left: `${PADDING.left}px`,
      top: `${PADDING.top}px`,
      width: `calc(100% - ${PADDING.left + PADDING.right}px)`,
      height: `calc(100% - ${PADDING.top + PADDING.bottom}px)`,
    });
    this.#overlay.onpointerdown = (event) => this.#press(event);
    this.#overlay.onpointermove = (event) => this.#move(event);
    this.#overlay.onpointerup = (event) => this.#release(event);
    this.#overlay.onpointerleave = this.#overlay.onpointercancel = () => this.#leave();
    this.#overlay.ondblclick = () => this.#zoomTo(null);
    Chart.#byElement.set(this.#area, this);
    Chart.#visibility.observe(this.#area);
    Chart.#sizes.observe(this.#area);
  }

  /**
   * `build` is called once the chart is on screen, and returns its panel:
   * {lines, xLabel, logX, logY, hasOutliers, xRange?, yRange?, notes, sql}. A line is
   * {keys, label, colour, isDashed, x, y, raw?, low?, high?, symbols?: [{kind, x, y, text}]}.
   */
  show(title, subtitle, build) {
    this.#heading.replaceChildren(h("h3", { title }, title), h("p", { title: subtitle }, subtitle));
    this.#area.ariaLabel = `${title}, ${subtitle}`;
    this.#build = build;
    this.#refresh();
  }

  #refresh() {
    if (!Chart.onScreen.has(this) || !this.#area.clientWidth) return;
    if (this.#build) {
      const panel = this.#build();
      if (["xLabel", "logX", "logY"].some((name) => panel[name] !== this.#panel?.[name])) this.#zoom = null;
      [this.#panel, this.#build, this.#drawnSize] = [panel, null, null];
      this.#describe();
    }
    const size = `${this.#area.clientWidth} ${this.#area.clientHeight}`;
    if (size !== this.#drawnSize) this.#draw();
    this.#drawnSize = size;
  }

  #describe() {
    const { lines, notes, sql } = this.#panel;
    const entries = (lines.length > LEGEND_ENTRIES ? [] : lines).map((line) =>
      h(
        "span",
        { onpointerenter: () => Chart.highlight(line.keys), onpointerleave: () => Chart.highlight([]) },
        swatch(line.colour, line.isDashed),
        nameLabel(line.label),
      ),
    );
    const details = sqlDetails(sql);
    details.open = Boolean(this.#below.querySelector("details")?.open);
    this.#below.replaceChildren(
      h("div.legend", {}, entries),
      ...notes.map((note) => h("p.note", {}, note)),
      this.#key,
      details,
    );
  }

  async #draw() {
    const panel = this.#panel;
    const width = this.#area.clientWidth - PADDING.left - PADDING.right;
    const height = this.#area.clientHeight - PADDING.top - PADDING.bottom;
    const x = this.#zoom?.x ?? panel.xRange ?? xRange(panel.lines, panel.logX);
    const limit = Math.max(16, Math.min(2 * width, POINTS_PER_CHART / panel.lines.length));
    const isCrowded = panel.lines.length > MANY_LINES;
    const visible = (line, y) => thinned(line.x, y, x, limit, panel.logX);
    const isInside = (value) => value >= x[0] * (1 - 1e-12) && value <= x[1] * (1 + 1e-12);
    const drawn = panel.lines.map((line, at) => ({
      line,
      indices: visible(line, line.y),
      order: (at * 0.618) % 1,
    }));
    // Shuffled, so that no colour or part of a sweep is always on top.
    if (isCrowded) drawn.sort((a, b) => a.order - b.order);
    const heights = drawn.map(({ line, indices }) => {
      const layers = [line.y, line.low, line.high].filter(Boolean).map((y) => [y, indices]);
      if (line.raw && !isCrowded) layers.push([line.raw, visible(line, line.raw)]);
      return layers.flatMap(([y, indices]) => {
        const inside = indices.filter((at) => isInside(line.x[at]));
        return (inside.length ? inside : indices).map((at) => y[at]);
      });
    });
    const y =
      this.#zoom?.y ?? (this.#zoom ? null : panel.yRange) ?? yRange(heights, panel.logY, panel.hasOutliers);
    const scales = {
      x: scaleOf(x, panel.logX, 0, width),
      y: scaleOf(y, panel.logY, height, 0),
      width,
      height,
    };

    const stroke = (line, y, indices, width, opacity) => {
      return {
        colour: line.colour,
        isDashed: line.isDashed,
        width,
        opacity,
        path: linePath(line.x, y, indices, scales),
      };
    };
    const rows = {
      lines: [
        ...panel.lines
          .filter((line) => line.raw && !isCrowded)
          .map((line) => stroke(line, line.raw, visible(line, line.raw), 1, 0.2)),
        ...drawn.map(({ line, indices }) =>
          stroke(line, line.y, indices, isCrowded ? 1 : 1.8, isCrowded ? 0.5 : 1),
        ),
      ],
      bands: drawn
        .filter(({ line }) => line.low)
        .map(({ line, indices }) => ({ colour: line.colour, path: bandPath(line, indices, scales) })),
      symbols: drawn
        .flatMap((each) => this.#symbols(each, y, isCrowded))
        .filter((symbol) => isInside(symbol.x)),
    };
    const spec = { ...structuredClone(this.#spec), width, height, padding: PADDING, autosize: "none" };
    for (const data of spec.data) data.values = rows[data.name];
    Object.assign(spec.scales[0], { type: panel.logX ? "log" : "linear", domain: x });
    Object.assign(spec.scales[1], { type: panel.logY ? "log" : "linear", domain: y });
    spec.axes[0].title = panel.xLabel;
    spec.axes[1].labels = heights.some((values) => values.some((value) => value != null));

    const target = h("div");
    const { view } = await vegaEmbed(target, spec, {
      mode: "vega",
      renderer: "canvas",
      actions: false,
      hover: false,
      tooltip: false,
    });
    this.#view?.finalize();
    [this.#view, this.#drawn, this.#scales] = [view, drawn, scales];
    this.#canvas.replaceChildren(target);
    this.#reset.hidden = !this.#zoom;
    const kinds = new Set(rows.symbols.map(({ kind }) => kind));
    this.#key.textContent = Object.keys(SYMBOL_KEYS)
      .filter((kind) => kinds.has(kind))
      .map((kind) => SYMBOL_KEYS[kind])
      .join(" · ");
    this.#emphasise([]);
  }

  /** Points off the scale or not finite go on its edges. Sparse lines show their points. */
  #symbols({ line, indices }, [bottom, top], isCrowded) {
    const symbols = [];
    indices.forEach((at, place) => {
      const [x, y] = [line.x[at], line.y[at]];
      if (y == null) symbols.push({ kind: "non_finite", x });
      else if (y > top || y < bottom) {
        if (!this.#zoom?.y) symbols.push({ kind: y > top ? "above" : "below", x });
      } else if (line.y[indices[place - 1]] == null && line.y[indices[place + 1]] == null) {
        symbols.push({ kind: "lone", x, y });
      } else if (indices.length <= 25 && !isCrowded) symbols.push({ kind: "point", x, y });
    });
    const own = isCrowded ? [] : (line.symbols ?? []).filter(({ y }) => y != null && y >= bottom && y <= top);
    return [...symbols, ...own].map((symbol) => ({ ...symbol, colour: line.colour }));
  }

  #emphasise(keys) {
    const chosen = this.#drawn.filter(({ line }) => line.keys.some((key) => keys.includes(key)));
    const veil =
      chosen.length && this.#drawn.length > 1
        ? [svg("rect", { class: "veil", width: "100%", height: "100%" })]
        : [];
    const paths = chosen.map(({ line }) => {
      const { x, width } = this.#scales;
      const d = linePath(
        line.x,
        line.y,
        thinned(line.x, line.y, x.domain, 2 * width, this.#panel.logX),
        this.#scales,
      );
      return svg("path", { d, stroke: line.colour, "stroke-dasharray": line.isDashed ? "5 5" : "none" });
    });
    this.#emphasis.replaceChildren(...veil, ...paths);
  }

  #place(event) {
    const box = this.#overlay.getBoundingClientRect();
    const within = (value, end) => Math.max(0, Math.min(value, end));
    return [within(event.clientX - box.left, box.width), within(event.clientY - box.top, box.height)];
  }

  #press(event) {
    this.#move(event);
    if (event.button !== 0 || event.pointerType === "touch") return;
    this.#dragStart = this.#place(event);
    this.#overlay.setPointerCapture(event.pointerId);
  }

  /** The dragged box, if it is more than a click. A flat one leaves y to fit the data. */
  #dragged(event) {
    if (!this.#dragStart) return null;
    const end = this.#place(event);
    const [x, y] = [0, 1].map((axis) => [this.#dragStart[axis], end[axis]].sort((a, b) => a - b));
    return x[1] - x[0] < 6 ? null : { x, y: y[1] - y[0] < 20 ? null : y };
  }

  #release(event) {
    const box = this.#dragged(event);
    this.#dragStart = null;
    if (box)
      this.#zoomTo({ x: box.x.map(this.#scales.x.invert), y: box.y?.map(this.#scales.y.invert).reverse() });
  }

  #zoomTo(zoom) {
    this.#zoom = zoom;
    this.#leave();
    this.#draw();
  }

  #leave() {
    this.#dragStart = null;
    this.#pointer.replaceChildren();
    byId("tooltip").hidden = true;
    Chart.highlight([]);
  }

  #move(event) {
    if (!this.#scales) return;
    const box = this.#dragged(event);
    if (!box) return this.#hover(event);
    const [[left, right], [top, bottom]] = [box.x, box.y ?? [0, this.#scales.height]];
    this.#pointer.replaceChildren(
      svg("rect", { x: left, y: top, width: right - left, height: bottom - top }),
    );
    byId("tooltip").hidden = true;
  }

  /** List each line's logged point nearest to the pointer. A line that ends before it is not listed. */
  #hover(event) {
    const [left, top] = this.#place(event);
    const { x, y, height } = this.#scales;
    const hits = this.#drawn.flatMap(({ line }) => {
      if (x(line.x[0]) > left + 12 || x(line.x.at(-1)) < left - 12) return [];
      const next = Math.min(firstAtLeast(line.x, x.invert(left)), line.x.length - 1);
      const at = next > 0 && left - x(line.x[next - 1]) < x(line.x[next]) - left ? next - 1 : next;
      const onLine = interpolated(line.x, line.y, x.invert(left)) ?? line.y[at];
      return { line, at, distance: Math.abs(Math.max(0, Math.min(y(onLine) || 0, height)) - top) };
    });
    const listed = hits.sort((a, b) => a.distance - b.distance).slice(0, TOOLTIP_ROWS);
    const [nearest] = listed;
    listed.sort((a, b) => (b.line.y[b.at] ?? Infinity) - (a.line.y[a.at] ?? Infinity));
    const dots = listed
      .map(({ line, at }) => ({ cx: x(line.x[at]), cy: y(line.y[at]), r: 3.5, fill: line.colour }))
      .filter((dot) => Number.isFinite(dot.cx + dot.cy));
    this.#pointer.replaceChildren(
      svg("line", { x1: left, x2: left, y2: height }),
      ...dots.map((dot) => svg("circle", dot)),
    );
    Chart.highlight(nearest?.distance < 12 ? nearest.line.keys : []);
    showTooltip(event, this.#panel.xLabel, listed, nearest, hits.length - listed.length);
  }
}
