import type { VNode } from 'preact';
import type { QualityReport } from '../../../../src/extensions/market/submission.js';
import { count, duration, NONE, percent } from '../../format.js';
import { Code } from '../../ui/code.js';
import { Badge, Card, Figure } from '../../ui/layout.js';
import { Problems } from '../../ui/states.js';
import { t } from '../../words.js';

export function Report({
  report: { ok, passed, failed, skipped, problems, cases, coverage, latency },
}: {
  report: QualityReport;
}): VNode {
  const failures = cases.filter((one) => !one.ok && !one.skipped);
  const others = cases.filter((one) => one.ok || one.skipped);
  const uncovered = coverage?.files.filter(({ missed }) => missed.length > 0) ?? [];
  return (
    <Card
      title={t('Quality report')}
      actions={<Badge tone={ok ? 'good' : 'bad'}>{ok ? t('Passed') : t('Blocks the release')}</Badge>}
    >
      <div class="figures">
        <Figure name={t('Passed')} value={count(passed)} note={t('{n} skipped', { n: skipped })} />
        <Figure name={t('Failed')} value={count(failed)} tone={failed > 0 ? 'bad' : undefined} />
        <Figure
          name={t('Coverage')}
          value={coverage?.lines ? percent(coverage.covered / coverage.lines) : NONE}
          note={
            coverage
              ? t('{covered} of {lines} lines', { covered: coverage.covered, lines: coverage.lines })
              : t('Not measured')
          }
        />
        <Figure
          name="P95"
          value={duration(latency?.p95_ms)}
          tone={latency && latency.p95_ms > latency.goal_ms ? 'warn' : undefined}
          note={latency ? t('Goal {time}', { time: duration(latency.goal_ms) }) : t('Not measured')}
        />
      </div>
      <Problems problems={problems} />
      <Cases cases={failures} />
      {others.length > 0 && (
        <details>
          <summary>{t('Cases that passed or were skipped')}</summary>
          <Cases cases={others} />
        </details>
      )}
      {uncovered.length > 0 && (
        <details>
          <summary>{t('Lines that no test ran')}</summary>
          <Code text={uncovered.map(({ file, missed }) => `${file}: ${missed.join(', ')}`).join('\n')} />
        </details>
      )}
    </Card>
  );
}

function Cases({ cases }: Pick<QualityReport, 'cases'>): VNode {
  return (
    <ul class="lines">
      {cases.map(({ name, ok, skipped, message, logs = [] }, at) => (
        <li key={at}>
          <div class="grow">
            {name}
            {message && <small class="verbatim">{message}</small>}
            {logs.length > 0 && <Code text={logs.join('\n')} label={t('Logs')} />}
          </div>
          {skipped ? (
            <Badge>{t('Skipped')}</Badge>
          ) : (
            <Badge tone={ok ? 'good' : 'bad'}>{ok ? t('Passed') : t('Failed')}</Badge>
          )}
        </li>
      ))}
    </ul>
  );
}
