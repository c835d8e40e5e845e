// Numbers, times and jobs, as words and colours. Times and spans are in milliseconds.

export const MINUTE = 60000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const numbers = new Intl.NumberFormat("en");
const times = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const dates = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const count = (number) => numbers.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * (share || 0))}%`;
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
export const most = (items, amount) => items.reduce((best, item) => Math.max(best, amount(item)), 0);
export const timeOfDay = (time) => times.format(time);
export const date = (time) => dates.format(time);

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const number = bytes / 1024 ** power;
  return `${number.toFixed(power && number < 10 ? 1 : 0)} ${units[power]}`;
}

// As `gangway queue` has it: 5:00, 1:03:00, 2-03:04:00.
export function clock(length) {
  const whole = (unit, below) => Math.floor((Math.max(length, 0) % below) / unit);
  const two = (number) => String(number).padStart(2, "0");
  const [days, hours, minutes] = [whole(DAY, Infinity), whole(HOUR, DAY), whole(MINUTE, HOUR)];
  const seconds = two(whole(1000, MINUTE));
  if (days) return `${days}-${two(hours)}:${two(minutes)}:${seconds}`;
  return hours ? `${hours}:${two(minutes)}:${seconds}` : `${minutes}:${seconds}`;
}

export function span(length) {
  const units = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"], [1000, "s"]];
  const [unit, name] = units.find(([unit]) => length >= 1.5 * unit) ?? [1, "ms"];
  return `${+(length / unit).toFixed(length < 10 * unit ? 1 : 0)} ${name}`;
}

export function moment(time, now) {
  // An estimate behind thousands of endless jobs may lie past what a date can hold.
  if (Math.abs(time - now) > 300 * DAY) return time - now > 1e14 ? "never" : new Date(time).toLocaleDateString();
  return date(time) === date(now) ? timeOfDay(time) : `${date(time)} ${timeOfDay(time)}`;
}

export function expectedStart(job, now) {
  if (job.expected == null) return "unknown";
  return job.expected < now + 1000 ? "now" : `${moment(job.expected, now)}, in ${span(job.expected - now)}`;
}

export function timeUsed(job, now) {
  const limit = job.limit ? clock(job.limit) : "no limit";
  return job.started && !job.tasks ? `${clock((job.ended ?? now) - job.started)} / ${limit}` : limit;
}

// Steps of the golden angle keep neighbouring ids apart. An array's tasks are shades of one hue.
export function colourOf(job) {
  const hue = ((job.array ?? job.id) * 137.508 + 110) % 360;
  return `oklch(${0.68 + 0.06 * (job.id % 3)} 0.13 ${hue.toFixed(1)})`;
}

// The lines of a job's tooltip.
export function describe(job, now) {
  return [
    `${job.label} ${job.name}`,
    `${job.owner}, ${plural(job.cpus, "CPU")}, ${job.state}, ${timeUsed(job, now)}`,
    job.state === "PENDING" ? `Expected start: ${expectedStart(job, now)}` : job.nodes,
    job.reason,
  ];
}
