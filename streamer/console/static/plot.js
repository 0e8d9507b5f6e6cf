// Drawing adaptive-SWT frames, with their axes, on a canvas.

const COLOURS = [[5, 7, 12], [24, 20, 62], [104, 32, 122], [206, 70, 100], [250, 158, 86], [252, 248, 196]];
const TICKS_HZ = [50, 100, 200, 500, 1000, 2000, 4000];
export const ACCENT = "#5cc8d7";

const PALETTE = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (COLOURS.length - 1);
  const [low, high] = COLOURS.slice(Math.floor(place));
  return [...low.map((value, i) => value + (high[i] - value) * (place % 1)), 255];
});

/** An image of a message with `shape` and `data`, with high frequencies at the top. */
export function imageOf({ shape: [columns, bins], data }) {
  const [levels, pixels] = [atob(data), new ImageData(columns, bins)];
  for (let i = 0; i < levels.length; i++) {
    const [column, row] = [Math.floor(i / bins), bins - 1 - (i % bins)];
    pixels.data.set(PALETTE[levels.charCodeAt(i)], 4 * (row * columns + column));
  }
  const image = new OffscreenCanvas(columns, bins);
  image.getContext("2d").putImageData(pixels, 0, 0);
  return image;
}

export class Plot {
  /** Clears the canvas. `footer` pixels at the bottom are left to the caller. */
  constructor(canvas, { start, seconds, low_hz, high_hz }, footer = 0) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight - footer;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.pen, { font: "12px system-ui", imageSmoothingQuality: "high" });
    this.x = (time) => ((time - start) / seconds) * this.width;
    this.y = (hz) => (this.height * Math.log(high_hz / hz)) / Math.log(high_hz / low_hz);
  }

  image(image, start, end) {
    const left = Math.round(this.x(start));
    this.pen.drawImage(image, left, 0, Math.round(this.x(end)) - left, this.height);
  }

  /** A frame around a call, or around all frequencies while its band is not known. */
  box({ start, end, low_hz, high_hz }, label = "") {
    const top = high_hz ? Math.max(1, this.y(high_hz) - 6) : 1;
    const bottom = low_hz ? Math.min(this.height - 1, this.y(low_hz) + 6) : this.height - 1;
    this.pen.strokeStyle = ACCENT;
    this.pen.strokeRect(this.x(start), top, this.x(end) - this.x(start), bottom - top);
    this.text(label, this.x(start) + 4, top > 18 ? top - 5 : top + 14, ACCENT);
  }

  frequencies() {
    for (const hz of TICKS_HZ) {
      this.text(hz < 1000 ? `${hz} Hz` : `${hz / 1000} kHz`, 6, Math.max(13, this.y(hz) + 4));
    }
  }

  text(text, x, y, colour = "#aeb9c6") {
    Object.assign(this.pen, { fillStyle: colour, shadowColor: "#000", shadowBlur: 3 });
    this.pen.fillText(text, x, y);
    this.pen.shadowBlur = 0;
  }
}
