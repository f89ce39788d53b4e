import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { NONE } from '../format.js';
import { language } from '../preferences.js';
import { t } from '../words.js';

export interface Trace {
  name: string;
  color: 'accent' | 'bad' | 'info';
  values: (number | null)[];
}

interface Props {
  label: string;
  kind: 'bars' | 'curves';
  times: string[];
  /** Bars overlap, so the largest trace comes first. */
  traces: Trace[];
  format: (value: number) => string;
  /** What it says when it has nothing to draw. */
  empty?: string;
}

const HEIGHT = 100;

/** The pointer or the arrow keys pick a point, whose values the legend then shows. */
export function Chart({ label, kind, times, traces, format, empty }: Props): VNode {
  const [picked, setPicked] = useState<number>();
  const highest = Math.max(0, ...traces.flatMap(({ values }) => values.map((value) => value ?? 0)));
  const top = roundUp(highest);
  const y = (value: number): number => HEIGHT - (value / top) * HEIGHT;
  const pick = (index: number): void => setPicked(Math.max(0, Math.min(times.length - 1, index)));
  const pickedTime = picked === undefined ? undefined : times[picked];

  return (
    <div class="chart">
      <div class="legend" aria-live="polite">
        {traces.map(({ name, color, values }) => {
          const value = picked === undefined ? undefined : values[picked];
          return (
            <span key={name}>
              <i class={color} /> {name}{' '}
              {value !== undefined && <strong>{value === null ? NONE : format(value)}</strong>}
            </span>
          );
        })}
        {pickedTime && <time>{tick(pickedTime, true)}</time>}
      </div>
      <div class="y-axis" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{highest > 0 && format(value)}</span>
        ))}
      </div>
      <div
        class="plot"
        role="group"
        aria-label={label}
        tabIndex={0}
        onPointerMove={({ currentTarget, clientX }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          pick(Math.floor(((clientX - left) / width) * times.length));
        }}
        onPointerLeave={() => setPicked(undefined)}
        onBlur={() => setPicked(undefined)}
        onKeyDown={({ key }) => {
          if (key === 'ArrowLeft' || key === 'ArrowRight')
            pick((picked ?? times.length) + (key === 'ArrowLeft' ? -1 : 1));
        }}
      >
        {highest === 0 && <span class="muted">{empty ?? t('No calls in this time')}</span>}
        <svg viewBox={`0 0 ${times.length} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
          <path class="grid" d={[0, HEIGHT / 2, HEIGHT].map((level) => `M0 ${level}H${times.length}`).join('')} />
          {picked !== undefined && <rect class="picked" x={picked} width={1} height={HEIGHT} />}
          {traces.map(({ name, color, values }) => (
            <path key={name} class={`${kind} ${color}`} d={kind === 'bars' ? bars(values, y) : line(values, y)} />
          ))}
        </svg>
      </div>
      <TimeAxis times={times} />
    </div>
  );
}

export function TimeAxis({ times }: { times: string[] }): VNode {
  const [first, middle, last] = [times[0], times[times.length >> 1], times.at(-1)];
  const withDay = Date.parse(last ?? '') - Date.parse(first ?? '') > 86_400_000;
  return (
    <div class="x-axis" aria-hidden="true">
      {[first, middle, last].map((at) => at && <span key={at}>{tick(at, withDay)}</span>)}
    </div>
  );
}

export function tick(at: string, withDay: boolean): string {
  const day = withDay ? ({ month: 'short', day: 'numeric' } as const) : {};
  return new Date(at).toLocaleString(language(), { ...day, hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
}

function roundUp(value: number): number {
  if (value === 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** One failure among thousands of calls still gets a sliver. */
function bars(values: Trace['values'], y: (value: number) => number): string {
  return values
    .map((value, at) => (value ? `M${at + 0.14} ${HEIGHT}V${Math.min(y(value), HEIGHT - 1)}h.72V${HEIGHT}z` : ''))
    .join('');
}

/** A gap breaks the line, and a point between two gaps is a short dash. */
function line(values: Trace['values'], y: (value: number) => number): string {
  return values
    .map((value, at) => {
      if (value === null) return '';
      if (typeof values[at - 1] === 'number') return `L${at + 0.5} ${y(value)}`;
      return typeof values[at + 1] === 'number' ? `M${at + 0.5} ${y(value)}` : `M${at + 0.2} ${y(value)}h.6`;
    })
    .join('');
}
