// What a recording declares. `spec/container.md` gives the meanings.

export type Ratio = readonly [numerator: bigint, denominator: bigint];
export type Metadata = readonly (readonly [key: string, value: string])[];

export interface Clock {
  readonly name: string;
  /** The clock that its sync pairs compare it with. */
  readonly against: string | null;
  readonly pairCount: number;
  /** The Unix time of its zero. */
  readonly utcEpochNs: bigint | null;
}

export interface Field {
  readonly name: string;
  /** As `ca3 info` writes it, like `f32[6]` or `list<text>`. */
  readonly type: string;
  /** The unit of stored × conversion + offset. */
  readonly unit: { readonly text: string; readonly isUcum: boolean } | null;
  /** None, one, or one per element. */
  readonly conversion: readonly number[];
  readonly offset: readonly number[];
  readonly elementNames: readonly string[];
  readonly role: string | null;
  /** The codec of a field of bytes. */
  readonly encoding: string | null;
  /** The members of the struct inside all arrays and lists. */
  readonly members: readonly Field[];
}

export interface Picture {
  readonly width: number;
  readonly height: number;
  readonly pixelFormat: string | null;
  readonly rotation: number;
  readonly mirrored: boolean;
  readonly pixelAspect: Ratio | null;
  readonly color: {
    readonly primaries: number;
    readonly transfer: number;
    readonly matrix: number;
    readonly fullRange: boolean;
  } | null;
}

export interface Stream {
  readonly name: string;
  readonly kind: "signal" | "events" | "intervals" | "frames" | "packets";
  readonly sampleCount: number;
  readonly clock: string;
  /** Seconds per tick. */
  readonly tick: Ratio;
  /** The hertz that its source declares. */
  readonly rate: Ratio | null;
  readonly onChange: boolean;
  readonly nominalTimes: boolean;
  readonly times: readonly {
    readonly name: string;
    readonly kind: "i64" | "f64";
    readonly clock: string | null;
    readonly tick: Ratio;
  }[];
  readonly fields: readonly Field[];
  /** The names of its validity codes. */
  readonly reasons: readonly { readonly code: number; readonly name: string }[];
  /** The resets of its clock. */
  readonly segments: readonly { readonly firstSample: number; readonly number: number }[];
  readonly picture: Picture | null;
  readonly metadata: Metadata;
}

/** A value as it is stored, before any conversion. 64-bit integers are bigints, and what is absent is null. */
export type Value =
  null | boolean | number | bigint | string | Uint8Array<ArrayBuffer> | Value[] | { [member: string]: Value };

/** Consecutive samples, column by column, in the order of the stream's `times` and `fields`. */
export interface Samples {
  readonly ticks: BigInt64Array;
  readonly times: readonly (BigInt64Array | Float64Array)[];
  readonly fields: readonly {
    readonly values: readonly Value[];
    /** Its validity codes: none, one per sample, or one per element. */
    readonly codes: Uint8Array;
  }[];
}
