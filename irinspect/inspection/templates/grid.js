// The embedded readings of a frame: its whole grid, or windows round its findings. The encoding is that of grid_codec.py.
const MAX_CACHED_FRAMES = 20;
const windowCache = new Map();

// Returns a promise of the decoded windows of `frame`.
function loadWindows(frame) {
  if (!windowCache.has(frame)) {
    if (windowCache.size >= MAX_CACHED_FRAMES) windowCache.delete(windowCache.keys().next().value);
    const decodeWindow = async ([left, top, width, height, encoded]) => ({ left, top, width, height, grid: await decodeGrid(encoded) });
    windowCache.set(frame, Promise.all(frame.windows.map(decodeWindow)));
  }
  return windowCache.get(frame);
}

const hasWholeGrid = (frame) => frame.windows.some(([, , width, height]) => width === frame.width && height === frame.height);

async function decodeGrid(base64) {
  const compressed = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
  const bytes = new Uint8Array(await new Response(compressed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const celsius = new Float64Array(bytes.length / 2);
  for (let index = 0, tenths = 0; index < celsius.length; index++) {
    const zigzag = bytes[index] | (bytes[index + celsius.length] << 8);
    tenths = ((tenths + ((zigzag >> 1) ^ -(zigzag & 1))) << 16) >> 16;
    celsius[index] = tenths === -32768 ? NaN : tenths / 10;
  }
  return celsius;
}

// Returns the text for the pixel (`x`, `y`) of `frame`. A temperature is never estimated from a JPEG's colours.
async function formatReading(frame, x, y) {
  const source = (await loadWindows(frame)).find(({ left, top, width, height }) => left <= x && x < left + width && top <= y && y < top + height);
  if (!source) return `${frame.scale_range_c ? "Reading not included" : "No temperatures"} at ${x}, ${y}`;
  const celsius = source.grid[(y - source.top) * source.width + x - source.left];
  const prefix = celsius >= (frame.min_clipped_c ?? Infinity) ? "≥ " : "";
  return `${Number.isNaN(celsius) ? "No reading" : prefix + formatTemperature(celsius)} at ${x}, ${y}`;
}

function paintGrid(canvas, grid, colours, minC, maxC) {
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  const packedColours = colours.map(([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red);
  for (let index = 0; index < grid.length; index++) {
    pixels[index] = packedColours[Math.round(255 * Math.min(Math.max((grid[index] - minC) / (maxC - minC), 0), 1))] ?? 0xff808080;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}
