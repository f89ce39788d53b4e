import type { VNode } from 'preact';
import type { CallTree } from '../../../src/telemetry/insight-shapes.js';
import { duration } from '../format.js';
import { link } from '../place.js';
import { Outcome } from '../ui/badges.js';
import { Badge } from '../ui/layout.js';
import { t } from '../words.js';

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
          const tone = call.status !== 'done' ? 'info' : call.error_code ? 'bad' : call.degraded ? 'warn' : 'accent';
          return (
            <li key={call.call_id}>
              <a href={link(['calls', call.call_id])} title={call.error_message}>
                <span class="row tight" style={{ paddingLeft: `${call.depth}rem` }}>
                  <span class="name">{call.skill}</span>
                  {tone !== 'accent' && <Outcome call={call} />}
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
