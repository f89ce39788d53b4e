import { language } from './preferences.js';
import { t } from './words.js';

export const NONE = '–';

const AGES = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function count(value: number): string {
  return value.toLocaleString(language(), value < 100_000 ? undefined : { notation: 'compact' });
}

export function decimal(value: number): string {
  return value >= 100 ? count(Math.round(value)) : String(Number(value.toPrecision(value < 10 ? 2 : 3)));
}

export function duration(ms: number | null | undefined): string {
  if (ms === null || ms === undefined) return NONE;
  if (ms < 1000) return `${decimal(ms)} ms`;
  return ms < 120_000 ? `${decimal(ms / 1000)} s` : `${decimal(ms / 60_000)} min`;
}

/** A share is never rounded to none or to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return '<0.1%';
  if (share < 1 && share > 0.999) return '>99.9%';
  return `${Number((share * 100).toFixed(1))}%`;
}

export function moment(at: string | number): string {
  return new Date(at).toLocaleString(language(), { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
}

export function age(at: string): string {
  const ms = Date.parse(at) - Date.now();
  const unit = AGES.find(([, size]) => Math.abs(ms) >= size);
  if (!unit) return ms > 5000 ? t('within a minute') : t('just now');
  return new Intl.RelativeTimeFormat(language()).format(Math.round(ms / unit[1]), unit[0]);
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${decimal(bytes / 1024)} KiB` : `${decimal(bytes / 1024 ** 2)} MiB`;
}

export function callerName({ caller, tenant }: { caller: string; tenant?: string }): string {
  return tenant ? `${caller} (${tenant})` : caller;
}
