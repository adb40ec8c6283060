// A canvas with time along it, which zooms and pans its view.

const tip = el("div.tip");
tip.hidden = true;
let lastScroll = -Infinity;
addEventListener("scroll", () => {
  lastScroll = performance.now();
  tip.hidden = true;
});

class Chart {
  /**
   * `draw(chart)` paints it, and `describe(chart, x)` gives the lines of its tooltip. `left` is the room for
   * a scale. Without `wheelZooms`, the wheel zooms only with Ctrl.
   * @param {View} view
   * @param {{name?: string, height?: number, left?: number, wheelZooms?: boolean, draw: Function, describe?: Function}} options
   */
  constructor(view, { name, height, left = 0, wheelZooms = false, draw, describe }) {
    this.view = view;
    this.height = height;
    this.left = left;
    this.wheelZooms = wheelZooms;
    this.describe = describe;
    this.canvas = el("canvas");
    this.canvas.style.height = `${height}px`;
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", name);
    view.listeners.push(() => this.clear() && draw(this));
    this.listen();
  }

  clear() {
    const scale = devicePixelRatio;
    this.width = this.canvas.clientWidth;
    [this.canvas.width, this.canvas.height] = [Math.round(this.width * scale), Math.round(this.height * scale)];
    this.pen = this.canvas.getContext("2d");
    this.pen.scale(scale, scale);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
    return this.width > this.left;
  }

  x(time) {
    return this.left + ((time - this.view.start) / this.view.length) * (this.width - this.left);
  }

  /** The share of the width that lies before a point. */
  share(x) {
    return (x - this.left) / (this.width - this.left);
  }

  visible(bins) {
    return bins.filter((bin) => bin.end >= this.view.start && bin.start <= this.view.end);
  }

  /** The bins within a few pixels of a point, the nearest first. */
  near(bins, x) {
    const distance = (bin) => Math.max(this.x(bin.start) - x, x - this.x(bin.end), 0);
    return bins.filter((bin) => distance(bin) <= 3).sort((a, b) => distance(a) - distance(b));
  }

  /** Fills a stretch of time, at least `least` whole pixels wide so that nothing fades out of sight. */
  bar(start, end, top, height, least = 1) {
    const [from, to] = [Math.max(this.x(start), this.left), Math.min(this.x(end), this.width)];
    const width = Math.max(Math.round(to) - Math.round(from), least);
    if (to >= from) this.pen.fillRect(width > least ? Math.round(from) : Math.round((from + to - width) / 2), top, width, height);
  }

  ink(name, alpha = 1) {
    this.pen.fillStyle = this.pen.strokeStyle = colour(name);
    this.pen.globalAlpha = alpha;
  }

  text(text, x, y, align = "left") {
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  /** @returns {[number[], number]} The round times in view, and their distance. */
  ticks() {
    const { start, end, length } = this.view;
    const room = Math.max(Math.abs(start), Math.abs(end)) > 1000 * length ? 140 : 70;
    const step = timeStep(Math.max(1, (length * room) / (this.width - this.left)));
    const first = Math.ceil(start / step);
    return [Array.from({ length: Math.floor(end / step) - first + 1 }, (_, index) => (first + index) * step), step];
  }

  grid() {
    this.ink("rule");
    this.ticks()[0].forEach((time) => this.bar(time, time, 0, this.height));
  }

  listen() {
    const { canvas, view } = this;
    let held = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      held = event.clientX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("lostpointercapture", () => (held = null));
    canvas.addEventListener("pointermove", (event) => {
      if (held === null) return this.showTip(event);
      view.pan((held - event.clientX) / (this.width - this.left));
      held = event.clientX;
      tip.hidden = true;
    });
    canvas.addEventListener("pointerleave", () => (tip.hidden = true));
    canvas.addEventListener("dblclick", (event) => view.zoom(event.shiftKey ? 4 : 1 / 4, this.share(event.offsetX)));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  wheel(event) {
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    // The page keeps scrolling if it is under way, or if there is nothing more to zoom out to.
    const scrolls = performance.now() - lastScroll < 400 || (down > 0 && this.view.isWidest);
    if (Math.abs(across) > Math.abs(down)) this.view.pan(across / this.width);
    else if (event.ctrlKey || event.metaKey || (this.wheelZooms && !scrolls)) {
      this.view.zoom(Math.exp(Math.max(-1, Math.min(1, down / (event.ctrlKey ? 120 : 300)))), this.share(event.offsetX));
    } else return;
    tip.hidden = true;
    event.preventDefault();
  }

  showTip(event) {
    tip.hidden = !this.describe || event.offsetX < this.left;
    if (tip.hidden) return;
    const time = this.view.start + this.share(event.offsetX) * this.view.length;
    tip.textContent = [moment(time, this.view.length / this.width), ...this.describe(this, event.offsetX)].join("\n");
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  }
}

function axis(view, options = {}) {
  const draw = (chart) => {
    const [times, step] = chart.ticks();
    chart.ink("faint");
    for (const time of times) {
      const text = moment(time, step, Math.max(Math.abs(view.start), Math.abs(view.end)));
      const half = chart.pen.measureText(text).width / 2;
      chart.text(text, Math.max(half, Math.min(chart.x(time), chart.width - half)), 9, "center");
      chart.bar(time, time, 18, 4);
    }
  };
  return new Chart(view, { name: "time from row 0", height: 22, draw, ...options }).canvas;
}

function laneLabel(name, remarks) {
  return el("div.label", el("b", name), el("span", remarks));
}

function zoomBar(view, title) {
  const range = el("span.faint.small.range");
  view.listeners.push(() => {
    const [start, end] = [view.start, view.end].map((time) => moment(time, view.length / 100));
    range.textContent = `${start} to ${end}\u2003`;
  });
  const hasMore = view.all[1] - view.all[0] > view.home[1] - view.home[0];
  return el(
    "div.toolbar", el("h2", title), range,
    button("button.earlier", "←", () => view.pan(-0.5), "Earlier"),
    button("button.later", "→", () => view.pan(0.5), "Later"),
    button("button.zoom-in", "+", () => view.zoom(0.5), "Zoom in"),
    button("button.zoom-out", "−", () => view.zoom(2), "Zoom out"),
    button("button.reset", "Reset", () => view.show(...view.home)),
    hasMore && button("button", "Show all", () => view.show(...view.all)),
  );
}
