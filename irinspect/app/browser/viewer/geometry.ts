/** A position in image coordinates: pixel (0, 0) covers 0 <= x < 1 and 0 <= y < 1. */
export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export const clamp = (value: number, min: number, max: number) => Math.min(Math.max(value, min), max);

export const isInside = ({ x, y }: Point, { width, height }: Size) => x >= 0 && y >= 0 && x < width && y < height;

/** Return the column and row of the pixel that contains `point`, or of the nearest one in an image of `size`. */
export function toPixel(point: Point, size: Size): Point {
  return { x: clamp(Math.floor(point.x), 0, size.width - 1), y: clamp(Math.floor(point.y), 0, size.height - 1) };
}

export const toPixelCentre = ({ x, y }: Point): Point => ({ x: x + 0.5, y: y + 0.5 });
