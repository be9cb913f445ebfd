import type { Point } from "../viewer/geometry.ts";

export type Palette = [red: number, green: number, blue: number][];

export interface Statistics {
  minC: number;
  maxC: number;
  meanC: number;
  hottest: Point;
}

const MISSING_READING_ABGR = 0xff808080;

/** A frame's temperatures in °C, row by row, with NaN where there is no reading. Its methods take whole pixels. */
export class Grid {
  readonly celsius: Float32Array;
  readonly width: number;
  readonly height: number;

  constructor(celsius: Float32Array, width: number, height: number) {
    this.celsius = celsius;
    this.width = width;
    this.height = height;
  }

  getReading({ x, y }: Point): number {
    return (x >= 0 && x < this.width ? this.celsius[y * this.width + x] : undefined) ?? Number.NaN;
  }

  /** Return the statistics of `pixels`. The temperatures are NaN if none has a reading. */
  computeStatistics(pixels: Iterable<Point>): Statistics {
    const statistics = { minC: Number.NaN, maxC: Number.NaN, hottest: { x: 0, y: 0 } };
    let sum = 0;
    let count = 0;
    for (const pixel of pixels) {
      const reading = this.getReading(pixel);
      if (Number.isNaN(reading)) continue;
      if (!count || reading < statistics.minC) statistics.minC = reading;
      if (!count || reading > statistics.maxC) [statistics.maxC, statistics.hottest] = [reading, pixel];
      sum += reading;
      count++;
    }
    return { ...statistics, meanC: sum / count };
  }

  /** Return the hottest pixel within `radiusPx` of `centre`, or `centre` if none is hotter. */
  findHottestPixel(centre: Point, radiusPx: number): Point {
    const { x, y } = centre;
    const pixels = iterateBox({ x: x - radiusPx, y: y - radiusPx }, { x: x + radiusPx, y: y + radiusPx });
    const { maxC, hottest } = this.computeStatistics(pixels);
    return maxC > this.getReading(centre) ? hottest : centre;
  }

  /** Return the grid as an image, in which `palette` spans `minC` to `maxC`. */
  renderImage(palette: Palette, minC: number, maxC: number): OffscreenCanvas {
    const image = new ImageData(this.width, this.height);
    const pixels = new Uint32Array(image.data.buffer);
    const colours = Uint32Array.from(palette, ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red);
    const lastIndex = colours.length - 1;
    const indicesPerKelvin = lastIndex / (maxC - minC);
    for (let index = 0; index < pixels.length; index++) {
      const level = Math.min(Math.max(((this.celsius[index] as number) - minC) * indicesPerKelvin, 0), lastIndex);
      pixels[index] = Number.isNaN(level) ? MISSING_READING_ABGR : (colours[(level + 0.5) | 0] as number);
    }
    const canvas = new OffscreenCanvas(this.width, this.height);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }
}

/** Yield the pixels of the box that has the pixels `start` and `end` at opposite corners. */
export function* iterateBox(start: Point, end: Point): Generator<Point> {
  for (let y = Math.min(start.y, end.y); y <= Math.max(start.y, end.y); y++) {
    for (let x = Math.min(start.x, end.x); x <= Math.max(start.x, end.x); x++) yield { x, y };
  }
}

/** Return the pixels from `start` to `end`, one for each step along the longer axis. None is interpolated. */
export function listLinePixels(start: Point, end: Point): Point[] {
  const stepCount = Math.max(Math.abs(end.x - start.x), Math.abs(end.y - start.y));
  return Array.from({ length: stepCount + 1 }, (_, index) => ({
    x: Math.round(start.x + ((end.x - start.x) * index) / (stepCount || 1)),
    y: Math.round(start.y + ((end.y - start.y) * index) / (stepCount || 1)),
  }));
}
