import type { VNode } from 'preact';
import type { Range, Series } from '../../../src/telemetry/insight-shapes.js';
import { count, decimal, duration, moment, NONE, percent } from '../format.js';
import { setQuery } from '../place.js';
import { t } from '../words.js';
import { Chart } from './chart.js';
import { Segments } from './controls.js';
import { Card, Figure } from './layout.js';

export function rangeOf({ range }: Record<string, string>): Range {
  return range === '1h' || range === '6h' || range === '7d' ? range : '24h';
}

export function RangePicker({ range }: { range: Range }): VNode {
  return (
    <Segments<Range>
      label={t('Time range')}
      value={range}
      onChange={(chosen) => setQuery({ range: chosen })}
      choices={[
        ['1h', t('1 hour')],
        ['6h', t('6 hours')],
        ['24h', t('24 hours')],
        ['7d', t('7 days')],
      ]}
    />
  );
}

/** The headline figures and the two charts of one skill, or of all. */
export function Traffic({ series: { totals, points, step_ms, scope, partial_since } }: { series: Series }): VNode {
  const times = points.map(({ at }) => at);
  // Callers' mistakes are neither successes nor failures.
  const judged = totals.succeeded + totals.failed;
  const minutes = (points.length * step_ms) / 60_000;
  const peak = Math.max(...points.map(({ per_minute }) => per_minute));
  return (
    <>
      {partial_since && (
        <p class="notice">
          {t('Your calls before {time} are left out: there are too many.', { time: moment(partial_since) })}
        </p>
      )}
      <div class="figures">
        <Figure
          name={t('Calls')}
          value={count(totals.calls)}
          note={scope === 'own' ? t('Your own calls') : t('By all callers')}
        />
        <Figure
          name={t('Calls a minute')}
          value={decimal(totals.calls / minutes)}
          note={t('Peak {n}', { n: decimal(peak) })}
        />
        <Figure
          name={t('Success')}
          value={judged === 0 ? NONE : percent(totals.succeeded / judged)}
          note={t('{n} failed', { n: count(totals.failed) })}
        />
        <Figure
          name="P95"
          value={duration(totals.p95_ms)}
          note={t('Median {time}', { time: duration(totals.p50_ms) })}
        />
      </div>
      <div class="halves">
        <Card title={t('Calls a minute')}>
          <Chart
            label={t('Calls a minute')}
            kind="bars"
            times={times}
            format={decimal}
            traces={[
              { name: t('All'), color: 'accent', values: points.map(({ per_minute }) => per_minute) },
              {
                name: t('Failed'),
                color: 'bad',
                values: points.map(({ per_minute, calls, failed }) => calls && (per_minute * failed) / calls),
              },
            ]}
          />
        </Card>
        <Card title={t('Latency')}>
          <Chart
            label={t('Latency')}
            kind="curves"
            times={times}
            format={duration}
            empty={t('No successful calls in this time')}
            traces={[
              { name: 'P95', color: 'info', values: points.map(({ p95_ms }) => p95_ms) },
              { name: t('Median'), color: 'accent', values: points.map(({ p50_ms }) => p50_ms) },
            ]}
          />
        </Card>
      </div>
    </>
  );
}
