// The stretch of time that all charts of a recording show.

class View {
  constructor(recording) {
    const { runs, streams, clocks } = recording.detail;
    const stretches = [...runs, ...streams.flatMap((stream) => stream.present), ...clocks.flatMap((clock) => clock.gains)];
    this.all = View.padded(stretches.reduce(([start, end], bin) => [Math.min(start, bin.start), Math.max(end, bin.end)], [0, 0]));
    this.home = View.padded(View.aroundRows(stretches, recording.rows.duration_ns));
    this.listeners = [];
    [this.start, this.end] = this.home;
  }

  /** The rows and what lies near them. A stream on the wrong clock would squeeze all that into one pixel. */
  static aroundRows(stretches, length) {
    let [start, end] = [0, length];
    const reach = () => Math.max(2 * (end - start), 10 * SECOND);
    for (const bin of [...stretches].sort((a, b) => a.start - b.start)) {
      if (bin.start <= end + reach()) end = Math.max(end, bin.end);
    }
    for (const bin of [...stretches].sort((a, b) => b.end - a.end)) {
      if (bin.end >= start - reach()) start = Math.min(start, bin.start);
    }
    return [start, end];
  }

  /** @param {number[]} stretch */
  static padded([start, end]) {
    const margin = (end - start) / 100 || SECOND / 2;
    return [start - margin, end + margin];
  }

  get length() {
    return this.end - this.start;
  }

  /** Zooming out stops at the home view, unless the view has been taken beyond it. */
  get bounds() {
    return this.start >= this.home[0] && this.end <= this.home[1] ? this.home : this.all;
  }

  get isWidest() {
    return this.length >= (this.bounds[1] - this.bounds[0]) * 0.9999;
  }

  show(start, end, [first, last] = this.all) {
    // Far from row 0, a float cannot tell nanoseconds apart.
    const shortest = Math.max(100, Math.abs(start) * 1e-12);
    const length = Math.min(Math.max(end - start, shortest), last - first);
    this.start = Math.max(first, Math.min((start + end - length) / 2, last - length));
    this.end = Math.min(this.start + length, last);
    this.redraw();
  }

  /** `anchor` is the share of the width that stays in place. */
  zoom(factor, anchor = 0.5) {
    const time = this.start + anchor * this.length;
    this.show(time - anchor * this.length * factor, time + (1 - anchor) * this.length * factor, this.bounds);
  }

  pan(share) {
    this.show(this.start + share * this.length, this.end + share * this.length, this.bounds);
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      this.listeners.forEach((listener) => listener());
    });
  }
}
