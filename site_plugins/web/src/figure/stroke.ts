// Samples a stroke, and encodes it in the format that `bco_core/labkit/drawing.py` describes.
import type { Interval } from "../types";

/** A position as fractions of the board's width and height, each from 0 to 1. */
export type BoardPoint = [x: number, y: number];

/** The JSON in the `data-board` attribute of a drawing control's menu. */
export interface Board {
  x: Interval;
  y: Interval;
  /** Samples per second. */
  rate: number;
  /** The maximum number of samples in a stroke. */
  samples: number;
  /** The maximum number of parts in a drawing. A part is a stroke or the name of a preset. */
  keeps: number;
}

/** Each coordinate is encoded as three digits, from 000 to this value. */
const MAX_ENCODED_COORDINATE = 999;

const encodeCoordinate = (fraction: number) =>
  String(Math.round(MAX_ENCODED_COORDINATE * fraction)).padStart(3, "0");
/** Whether `part` is an encoded stroke, as opposed to the name of a preset drawing. */
const isStrokePart = (part: string) => /^\d/.test(part);

/** A stroke that is being drawn. */
export class Stroke {
  hasMoved = false;
  private readonly samples: BoardPoint[];
  /** The time for which the pen has moved, in sample periods. */
  private elapsedPeriods = 0;

  /** `previousValue` is the control's value before this stroke. */
  constructor(
    private readonly board: Board,
    readonly previousValue: string,
    private endPoint: BoardPoint,
  ) {
    this.samples = [endPoint];
  }

  /** Whether the samples and the end point have reached the board's limit. */
  get isFull() {
    return this.samples.length + 1 >= this.board.samples;
  }

  /** Adds a straight segment to `target` that lasts `seconds`, sampled at the board's rate. */
  extendTo(target: BoardPoint, seconds: number) {
    const { endPoint: origin, elapsedPeriods: startPeriod } = this;
    const periodCount = seconds * this.board.rate;
    this.elapsedPeriods += periodCount;
    this.endPoint = target;
    this.hasMoved = true;
    while (this.samples.length <= this.elapsedPeriods) {
      const fraction = (this.samples.length - startPeriod) / periodCount;
      const sample = origin.map((start, axis) => start + fraction * (target[axis] - start));
      this.samples.push(sample as BoardPoint);
    }
  }

  /** Returns the control's value with this stroke added. */
  encodeValue() {
    const { samples: maxSampleCount, keeps: maxPartCount } = this.board;
    const points = [...this.samples, this.endPoint].slice(0, maxSampleCount);
    const encodedStroke = points.flat().map(encodeCoordinate).join("");
    if (maxPartCount === 1) return encodedStroke;
    const parts = [...this.previousValue.split("-"), encodedStroke];
    // On a full board the oldest stroke is removed, and a preset drawing stays.
    if (parts.length > maxPartCount) parts.splice(isStrokePart(parts[0]) ? 0 : 1, 1);
    return parts.join("-");
  }
}
