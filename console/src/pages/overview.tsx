import type { VNode } from 'preact';
import type { Overview as OverviewFigures, SkillHealth } from '../../../src/telemetry/insight-shapes.js';
import { count, percent } from '../format.js';
import { link } from '../place.js';
import { useGet } from '../requests.js';
import { Score, SkillStatus } from '../ui/badges.js';
import { TimeAxis, tick } from '../ui/chart.js';
import { Card, Heading } from '../ui/layout.js';
import { Await, Empty } from '../ui/states.js';
import { RangePicker, rangeOf, Traffic } from '../ui/traffic.js';
import { t } from '../words.js';

/** The failure rates at which a cell gets darker. */
const HEAT_STEPS = [0.02, 0.1, 0.3];
const MOST_AILING = 8;

export function Overview({ query }: { query: Record<string, string> }): VNode {
  const range = rangeOf(query);
  const overview = useGet<OverviewFigures>(`v1/overview?range=${range}`, 15_000);
  const health = useGet<{ items: SkillHealth[] }>('v1/health', 60_000);
  return (
    <>
      <Heading title={t('Overview')} actions={<RangePicker range={range} />} />
      <Await of={overview}>
        {(figures) => (
          <>
            {figures.scope === 'own' && <p class="notice">{t('Only your own calls are counted here.')}</p>}
            <Traffic series={figures} />
            {figures.nested_calls > 0 && (
              <small>
                {t(
                  'A workflow or script counts as one call. Calls that skills made, and that these figures leave out: {n}',
                  { n: count(figures.nested_calls) },
                )}
              </small>
            )}
            <div class="main-aside">
              <Card title={t('Errors by skill')} actions={figures.heat_map.length > 0 && <HeatScale />}>
                <HeatMap figures={figures} />
              </Card>
              <Card title={t('Needs attention')}>
                <Await of={health}>{({ items }) => <Attention skills={items} />}</Await>
              </Card>
            </div>
          </>
        )}
      </Await>
    </>
  );
}

function HeatMap({ figures: { heat_map, points, failing_skills } }: { figures: OverviewFigures }): VNode {
  if (heat_map.length === 0) return <Empty title={t('No failures in this time')} />;
  const times = points.map(({ at }) => at);
  const labels = times.map((at) => tick(at, true));
  return (
    <div class="heat">
      {heat_map.map(({ id, calls, failed }) => {
        const total = failed.reduce((sum, n) => sum + n, 0);
        return (
          <a key={id} href={link(['skills', id, 'health'])} aria-label={`${id}: ${t('{n} failed', { n: total })}`}>
            <span class="clip">{id}</span>
            <span class="cells">
              {calls.map((made, at) => (
                <i
                  key={at}
                  data-heat={heatOf(made, failed[at] ?? 0)}
                  title={`${labels[at]} · ${t('{failed} of {calls} failed', { failed: failed[at] ?? 0, calls: made })}`}
                />
              ))}
            </span>
            <span class="number muted">{count(total)}</span>
          </a>
        );
      })}
      <TimeAxis times={times} />
      {failing_skills > heat_map.length && (
        <small>
          {t('The worst {shown} of {n} skills with failures.', { shown: heat_map.length, n: count(failing_skills) })}
        </small>
      )}
    </div>
  );
}

function heatOf(calls: number, failed: number): string {
  if (calls === 0) return 'idle';
  return String(failed === 0 ? 0 : 1 + HEAT_STEPS.filter((step) => failed / calls >= step).length);
}

function HeatScale(): VNode {
  return (
    <small class="row tight">
      0
      <span class="cells scale">
        {[0, 1, 2, 3, 4].map((heat) => (
          <i key={heat} data-heat={heat} />
        ))}
      </span>
      {t('{share} or more failed', { share: percent(HEAT_STEPS.at(-1) ?? 1) })}
    </small>
  );
}

function Attention({ skills }: { skills: SkillHealth[] }): VNode {
  const broken = skills.filter(({ status }) => status === 'broken');
  const ailing = [
    ...broken,
    ...skills.filter(({ score, status }) => status !== 'broken' && score !== null && score < 60),
  ];
  const unused = skills.filter((skill) => skill.unused).length;
  return (
    <>
      {ailing.length === 0 && <Empty title={t('No skill is broken or under 60')} />}
      <ul class="lines">
        {ailing.slice(0, MOST_AILING).map(({ id, score, status, owner, top_errors }) => (
          <li key={id}>
            <span class="clip">
              <a class="name" href={link(['skills', id, 'health'])}>
                {id}
              </a>
              <small class="clip">{[owner, top_errors[0]?.message].filter(Boolean).join(' · ')}</small>
            </span>
            {status === 'broken' ? <SkillStatus status="broken" /> : <Score score={score} />}
          </li>
        ))}
      </ul>
      {ailing.length > MOST_AILING && (
        <a href={link(['skills'], { sort: 'worst' })}>{t('{n} more', { n: count(ailing.length - MOST_AILING) })}</a>
      )}
      {unused > 0 && (
        <a href={link(['skills'], { status: 'unused' })}>{t('Unused for 7 days: {n}', { n: count(unused) })}</a>
      )}
    </>
  );
}
