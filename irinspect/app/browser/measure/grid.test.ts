import assert from "node:assert/strict";
import { test } from "node:test";
import { Grid, iterateBox, listLinePixels } from "./grid.ts";

const allPixels = [...iterateBox({ x: 0, y: 0 }, { x: 6, y: 4 })];
const pixelPairs = allPixels.flatMap((start) => allPixels.map((end) => [start, end] as const));
const ramp = new Grid(
  Float32Array.from(allPixels, ({ x, y }) => x + 10 * y),
  7,
  5,
);

test("a line joins its ends without a gap or a repeat", () => {
  for (const [start, end] of pixelPairs) {
    const pixels = listLinePixels(start, end);
    assert.deepEqual([pixels[0], pixels.at(-1)], [start, end]);
    pixels.reduce((previous, pixel) => {
      assert.equal(Math.max(Math.abs(pixel.x - previous.x), Math.abs(pixel.y - previous.y)), 1);
      return pixel;
    });
  }
});

test("a box includes both corners, in any order", () => {
  for (const [start, end] of pixelPairs) {
    const hottest = { x: Math.max(start.x, end.x), y: Math.max(start.y, end.y) };
    assert.deepEqual(ramp.computeStatistics(iterateBox(start, end)), {
      minC: Math.min(start.x, end.x) + 10 * Math.min(start.y, end.y),
      maxC: hottest.x + 10 * hottest.y,
      meanC: (start.x + end.x) / 2 + 5 * (start.y + end.y),
      hottest,
    });
  }
});

test("pixels without a reading, and those beyond an edge, are left out", () => {
  const grid = new Grid(Float32Array.of(Number.NaN, -4, -8, 50, -2, -9), 3, 2);
  const { minC, maxC, meanC } = grid.computeStatistics(iterateBox({ x: 0, y: 0 }, { x: 2, y: 0 }));
  assert.deepEqual([minC, maxC, meanC], [-8, -4, -6]);
  assert.deepEqual(grid.computeStatistics([{ x: 0, y: 0 }]).meanC, Number.NaN);
  assert.deepEqual(grid.findHottestPixel({ x: 2, y: 0 }, 1), { x: 1, y: 1 });
});
