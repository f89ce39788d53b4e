import type { Alert, AlertKind } from './alert.js';

const MESSAGE_CHARS = 300;
const NAME_CHARS = 80;
/** Room for the title and for the line that counts the rest. */
const FRAME_BYTES = 250;

const KINDS: Record<AlertKind, string> = {
  health_low: 'low health',
  circuit_opened: 'circuit open',
  rolled_back: 'rolled back',
  skill_broken: 'broken',
  outcome_unknown: 'unknown outcome',
};

/** Look-alikes for what a chat service may read as a mention, a link, an entity or emphasis. */
const INERT: Record<string, string> = {
  '<': '‹',
  '>': '›',
  '[': '［',
  ']': '］',
  '&': '＆',
  '*': '∗',
  '~': '∼',
  '`': "'",
  '@': '＠',
};

/** One plain message of at most `maxBytes`. The alerts that do not fit are counted by kind. */
export function digestOf(alerts: Alert[], maxBytes: number): string {
  const lines: string[] = [];
  let room = maxBytes - FRAME_BYTES;
  // A storm of one kind must not crowd the others out.
  const counts = countKinds(alerts);
  const ordered = alerts.toSorted((a, b) => (counts.get(a.kind) ?? 0) - (counts.get(b.kind) ?? 0));
  for (const alert of ordered) {
    const line = lineOf(alert);
    room -= Buffer.byteLength(line) + 1;
    if (room < 0) break;
    lines.push(line);
  }
  const rest = [...countKinds(ordered.slice(lines.length))].map(([kind, count]) => `${count} ${KINDS[kind]}`);
  if (rest.length > 0) lines.push(`And ${alerts.length - lines.length} more: ${rest.join(', ')}.`);
  return [alerts.length === 1 ? 'Skillyard alert' : `Skillyard: ${alerts.length} alerts`, ...lines].join('\n');
}

function lineOf({ kind, skill, message, owner, last_week_score }: Alert): string {
  const about = `Owner: ${inert(owner ?? 'none named', NAME_CHARS)}. Health last week: ${last_week_score ?? 'no calls'}.`;
  return `• ${inert(skill, NAME_CHARS)}, ${KINDS[kind]}: ${inert(message, MESSAGE_CHARS)} ${about}`;
}

function inert(text: string, maxChars: number): string {
  const line = text.replace(/[\s\p{C}]+/gu, ' ').trim();
  const short = line.length > maxChars ? `${line.slice(0, maxChars).replace(/\p{Cs}/u, '')}…` : line;
  // The @ of an address or of a version stays.
  return short.replace(
    /[<>[\]&*~`]|(?<!\w)@|@(?=(?:all|here|channel|everyone)\b|\d{5})/gi,
    (mark) => INERT[mark] ?? '',
  );
}

function countKinds(alerts: Alert[]): Map<AlertKind, number> {
  const counts = new Map<AlertKind, number>();
  for (const { kind } of alerts) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return counts;
}
