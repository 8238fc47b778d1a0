// Dates, counts and lists as a person would say them. The page is in English, so they are too.

const locale = navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? "en-GB";
const format = (options) => new Intl.DateTimeFormat(locale, options);
const THIS_YEAR = format({ weekday: "short", day: "numeric", month: "short" });
const OTHER_YEAR = format({ day: "numeric", month: "short", year: "numeric" });
const NEAR = { "-1": "yesterday", 0: "today", 1: "tomorrow" };

// A bare day is on the person's own calendar, where `Date` would take it for midnight in UTC.
const dateOf = (when) => new Date(when.length === 10 ? `${when}T12:00` : when);

export const daysAhead = (when) =>
  Math.round((dateOf(when).setHours(12, 0, 0, 0) - new Date().setHours(12, 0, 0, 0)) / 86_400_000);

export function day(when) {
  const date = dateOf(when);
  const thisYear = date.getFullYear() === new Date().getFullYear();
  return NEAR[daysAhead(when)] ?? (thisYear ? THIS_YEAR : OTHER_YEAR).format(date);
}

export const clock = (time) => format({ timeStyle: "short" }).format(new Date(time));
export const onDay = (when) => (daysAhead(when) in NEAR ? day(when) : `on ${day(when)}`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString(locale)} ${n === 1 ? one : many}`;
export const listed = (items) => new Intl.ListFormat(locale).format(items);
export const percent = (share) => `${Math.round(100 * share)}%`;
