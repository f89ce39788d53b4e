import type { VNode } from 'preact';
import type { CallTree } from '../../../src/telemetry/insight-shapes.js';
import { duration } from '../format.js';
import { link } from '../place.js';
import { Outcome } from '../ui/badges.js';
import { Badge } from '../ui/layout.js';
import { t } from '../words.js';

const MOST_INDENTS = 6;

/** A script's calls have numbers. */
export function stepName(step: string): string {
  return /^\d+$/.test(step) ? `#${step}` : step;
}

export function Waterfall({ tree: { items, duration_ms, truncated } }: { tree: CallTree }): VNode {
  const whole = Math.max(duration_ms, 0.001);
  const share = (ms: number): string => `${Math.max(0, Math.min(100, (ms / whole) * 100))}%`;
  return (
    <div class="waterfall">
      <div class="x-axis" aria-hidden="true">
        {[0, 0.5, 1].map((part) => (
          <span key={part}>{duration(duration_ms * part)}</span>
        ))}
      </div>
      <ol>
        {items.map((call) => {
          const tone =
            call.status !== 'done'
              ? 'info'
              : call.error_code
                ? 'bad'
                : call.degraded || call.settled
                  ? 'warn'
                  : 'accent';
          return (
            <li key={call.call_id}>
              <a href={link(['calls', call.call_id])} title={call.error_message}>
                <span class="row tight label" style={{ paddingLeft: `${Math.min(call.depth, MOST_INDENTS)}rem` }}>
                  {call.depth > 0 && call.step && <code class="chip">{stepName(call.step)}</code>}
                  <span class="name">{call.skill}</span>
                  {(tone !== 'accent' || call.settled || call.replayed) && <Outcome call={call} />}
                  {call.attempts > 1 && <Badge tone="warn">{t('{n} attempts', { n: call.attempts })}</Badge>}
                </span>
                <span class="track" title={t('Starts at {time}', { time: duration(call.offset_ms) })}>
                  <i
                    class={tone}
                    style={{ left: share(call.offset_ms), width: share(call.duration_ms ?? whole - call.offset_ms) }}
                  />
                </span>
                <span class="number">{duration(call.duration_ms)}</span>
              </a>
            </li>
          );
        })}
      </ol>
      {truncated && <small>{t('Only the first {n} calls are shown.', { n: items.length })}</small>}
    </div>
  );
}
