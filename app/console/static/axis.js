// Between scores and places on the chart. A score is a BigInt, scaled by the board's decimals:
// a Number would round it above 2^53. A place runs from 0 to 1.

const FINE = 1_000_000;
// A dragged pin takes the roundest score within this part of a bin.
const SNAP = 4n;
const SCORE = /^([+-]?)(\d+(?::[0-5]\d){0,2}|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?$/;

const clamp = (value, low, high) => (value < low ? low : value > high ? high : value);

function clockText(seconds) {
  const parts = seconds < 3600n ? [seconds / 60n] : [seconds / 3600n, (seconds / 60n) % 60n];
  return [...parts, seconds % 60n].map((part, index) => String(part).padStart(index ? 2 : 1, "0")).join(":");
}

export class Axis {
  constructor({ edges, decimals, clock }) {
    this.edges = edges.split(" ").map(BigInt);
    this.bins = this.edges.length - 1;
    this.decimals = Number(decimals);
    this.isClock = Boolean(clock);
  }

  // As the page writes a score, or as plain digits: 2,400, 1:23.456 or 83.456.
  parse(text) {
    const [, sign, whole, fraction = ""] = text.trim().match(SCORE) ?? [];
    if (whole === undefined) return null;
    const units = whole.replaceAll(",", "").split(":").reduce((sum, part) => sum * 60n + BigInt(part), 0n);
    return BigInt(sign + units + fraction.padEnd(this.decimals, "0").slice(0, this.decimals));
  }

  format(score) {
    const [size, unit] = [score < 0n ? -score : score, 10n ** BigInt(this.decimals)];
    const whole = this.isClock ? clockText(size / unit) : (size / unit).toLocaleString("en-US");
    const fraction = this.decimals ? `.${String(size % unit).padStart(this.decimals, "0")}` : "";
    return `${score < 0n ? "-" : ""}${whole}${fraction}`;
  }

  place(score) {
    const inside = clamp(score, this.edges[0], this.edges.at(-1));
    const bin = Math.min(this.edges.findLastIndex((edge) => edge <= inside), this.bins - 1);
    const [low, end] = this.edges.slice(bin);
    return (bin + Number(inside - low) / Number(end - low)) / this.bins;
  }

  scoreAt(place) {
    const along = clamp(place, 0, 1) * this.bins;
    const bin = Math.min(Math.floor(along), this.bins - 1);
    const [low, end] = this.edges.slice(bin);
    const exact = low + ((end - low) * BigInt(Math.round((along - bin) * FINE))) / BigInt(FINE);
    const unit = 10n ** BigInt(String((end - low) / SNAP).length - 1);
    return clamp(exact - (exact % unit), this.edges[0], this.edges.at(-1) - 1n);
  }

  // Moves by about this many bins, and by at least the smallest step of a score.
  step(score, bins) {
    const moved = this.scoreAt(this.place(score) + bins / this.bins);
    return (bins > 0 ? moved > score : moved < score) ? moved : score + BigInt(Math.sign(bins));
  }
}
