import type { VNode } from 'preact';
import type { SkillDetail } from '../../../../src/core/listing.js';
import type { ErrorGroup, SkillHealth, SkillStats } from '../../../../src/telemetry/insight-shapes.js';
import { path } from '../../api.js';
import { count, duration, NONE } from '../../format.js';
import { link } from '../../place.js';
import { useGet } from '../../requests.js';
import { healthTone, Score } from '../../ui/badges.js';
import { Badge, Card, Facts, When } from '../../ui/layout.js';
import { Await, Empty } from '../../ui/states.js';
import { RangePicker, rangeOf, Traffic } from '../../ui/traffic.js';
import { useViewer } from '../../viewer.js';
import { t } from '../../words.js';

export function HealthTab({ skill, query }: { skill: SkillDetail; query: Record<string, string> }): VNode {
  const { admin } = useViewer();
  const range = rangeOf(query);
  const health = useGet<SkillHealth>(path`v1/skills/${skill.id}/health`, 15_000);
  const stats = useGet<SkillStats>(path`v1/skills/${skill.id}/stats?range=${range}`, 15_000);
  return (
    <>
      {!admin && <p class="notice">{t('Only your own calls are counted here.')}</p>}
      <Await of={health}>{(found) => <Verdict health={found} goalMs={skill.latency_goal_ms} />}</Await>
      <div class="row end">
        <RangePicker range={range} />
      </div>
      <Await of={stats}>
        {(series) => (
          <>
            <Traffic series={series} />
            <Card title={t('Top errors')}>
              <TopErrors errors={series.top_errors} />
            </Card>
          </>
        )}
      </Await>
    </>
  );
}

function Verdict({
  health: { score, reasons, recent, week, lost },
  goalMs,
}: {
  health: SkillHealth;
  goalMs: number | undefined;
}): VNode {
  const losses: [string, number][] = [
    [t('Failures'), lost.failures],
    [t('Latency'), lost.latency],
    [t('Documentation'), lost.documentation],
  ];
  return (
    <section class="card verdict">
      <div class="figure">
        <span>{t('Health')}</span>
        <strong class={score === null ? 'muted' : healthTone(score)}>{score ?? NONE}</strong>
      </div>
      <div class="stack">
        <div class="row tight">
          {losses.map(([name, points]) => points > 0 && <Badge key={name}>{`${name} −${points}`}</Badge>)}
        </div>
        <ul lang="en">
          {reasons.map((reason) => (
            <li key={reason}>{reason}</li>
          ))}
        </ul>
      </div>
      <Facts
        facts={[
          [t('Last hour'), <Score score={recent.score} />],
          [t('7 days'), <Score score={week.score} />],
          [t('Latency goal'), duration(goalMs)],
        ]}
      />
    </section>
  );
}

function TopErrors({ errors }: { errors: ErrorGroup[] }): VNode {
  if (errors.length === 0) return <Empty title={t('No failures in this time')} />;
  return (
    <ul class="lines">
      {errors.map((error) => (
        <li key={`${error.code} ${error.message}`}>
          <span>
            {error.message || <span class="muted">{t('No message is kept for these.')}</span>}
            <small>
              <code>{error.code}</code> ·{' '}
              <a href={link(['calls', error.call_id])}>
                {t('Latest call')}, <When at={error.last_at} />
              </a>
            </small>
          </span>
          <strong class="number">{count(error.count)}</strong>
        </li>
      ))}
    </ul>
  );
}
