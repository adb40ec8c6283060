// The timeline, the stretch of it that the plots show, and the cursor. All panels share one.

import { SECOND } from "./format.ts";
import { least, most, type Timeline } from "./track.ts";

const SHORTEST = 100n;

/** Sends "range" when the timeline or the stretch has changed, and "cursor". */
export class View extends EventTarget {
  timeline: Timeline = { clock: 0, segment: 0 };
  /** All that the panels have on the timeline. */
  first = 0n;
  last = SECOND;
  start = 0n;
  end = SECOND;
  cursor = 0n;

  /** Where the plots' axis counts from: zero, unless that is too far away for short labels. */
  get origin(): bigint {
    return most(this.first, -this.first) < 10_000n * SECOND ? 0n : this.first - (this.first % SECOND);
  }

  /** Keeps the stretch if it was zoomed into. */
  cover(timeline: Timeline, first: bigint, last: bigint, cursor: bigint | null): void {
    const isKept = cursor === null && (this.start > this.first || this.end < this.last);
    [this.timeline, this.first, this.last] = [timeline, first, last > first ? last : first + SECOND];
    this.cursor = cursor ?? least(most(this.cursor, this.first), this.last);
    this.show(isKept ? this.start : this.first, isKept ? this.end : this.last);
    this.dispatchEvent(new Event("cursor"));
  }

  show(start: bigint, end: bigint): void {
    const length = least(most(end - start, SHORTEST), this.last - this.first);
    this.start = most(this.first, least(start, this.last - length));
    this.end = this.start + length;
    this.dispatchEvent(new Event("range"));
  }

  /** The stretch follows a cursor that leaves it. */
  point(time: bigint): void {
    this.cursor = least(most(time, this.first), this.last);
    if (this.cursor < this.start || this.cursor > this.end) {
      const half = (this.end - this.start) / 2n;
      this.show(this.cursor - half, this.cursor - half + this.end - this.start);
    }
    this.dispatchEvent(new Event("cursor"));
  }

  zoom(factor: number, anchor = this.cursor): void {
    const scaled = (time: bigint) => anchor + BigInt(Math.round(Number(time - anchor) * factor));
    this.show(scaled(this.start), scaled(this.end));
  }

  timeAt(share: number): bigint {
    return this.start + BigInt(Math.round(share * Number(this.end - this.start)));
  }

  shareOf(time: bigint): number {
    return Number(time - this.start) / Number(this.end - this.start);
  }
}
