import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RecentCaller } from '../../../../src/core/call-record.js';
import type { SkillStats } from '../../../../src/telemetry/insight-shapes.js';
import type { CatalogEntry } from '../../../../src/transports/http/console/wire.js';
import { get, path, post } from '../../api.js';
import { count } from '../../format.js';
import { link } from '../../place.js';
import { useGet } from '../../requests.js';
import { SkillStatus } from '../../ui/badges.js';
import { Ask, Field, textOf } from '../../ui/controls.js';
import { Badge } from '../../ui/layout.js';
import { Await } from '../../ui/states.js';
import { useViewer } from '../../viewer.js';
import { t } from '../../words.js';
import { canaryShare, serves } from '../catalog-rows.js';
import { Effects } from './release-effects.js';

type Change = (verb: string, body?: object) => Promise<void>;

export function Versions({ id, onChange }: { id: string; onChange: () => void }): VNode {
  const { admin, anonymous } = useViewer();
  const catalog = useGet<{ items: CatalogEntry[] }>(path`v1/catalog?id=${id}`, 10_000);
  const stats = useGet<SkillStats>(anonymous ? undefined : path`v1/skills/${id}/stats?range=24h`, 10_000);
  const [callers, setCallers] = useState<RecentCaller[]>();

  const change = async (version: string, verb: string, body?: object): Promise<void> => {
    setCallers(
      (await post<{ recent_callers?: RecentCaller[] }>(path`v1/skills/${`${id}@${version}`}/${verb}`, body))
        .recent_callers,
    );
    catalog.reload();
    onChange();
  };

  return (
    <Await of={catalog}>
      {({ items }) => {
        const canary = canaryShare(items) ?? 0;
        const currentMajor = majorOf(items.find((entry) => entry.current));
        return (
          <>
            {callers && (
              <p class="notice" role="status">
                {t('Called it in the last 7 days:')}{' '}
                {callers.map(({ caller, calls }) => `${caller} (${count(calls)})`).join(', ') || t('Nobody')}
              </p>
            )}
            {items.toReversed().map((entry) => {
              const { version, current, rollout_percent = 0, status, folder, note } = entry;
              const share = current ? 100 - canary : rollout_percent && canary;
              const used = stats.data?.versions.find((candidate) => candidate.version === version);
              return (
                <section key={folder} class="card version" aria-label={version}>
                  <div>
                    <span class="row tight">
                      <a class="name" href={link(['skills', `${id}@${version}`])}>
                        {version}
                      </a>
                      {current && <Badge tone="info">{t('Current')}</Badge>}
                      {rollout_percent > 0 && <Badge tone="info">{t('Canary')}</Badge>}
                      <SkillStatus status={status} />
                    </span>
                    <small>{note ?? folder}</small>
                  </div>
                  <div>
                    <span class="score accent">
                      <span class="meter">
                        <span style={{ width: `${share}%` }} />
                      </span>
                      {t('{n}% of traffic', { n: Number(share.toPrecision(10)) })}
                    </span>
                    {stats.data && (
                      <small>
                        {t(
                          stats.data.scope === 'own'
                            ? 'Your own calls in 24 hours: {calls}, {failed} failed'
                            : '24 hours: {calls} calls, {failed} failed',
                          {
                            calls: count(used?.calls ?? 0),
                            failed: count(used?.failed ?? 0),
                          },
                        )}
                      </small>
                    )}
                  </div>
                  {admin && (
                    <Controls
                      entry={entry}
                      otherMajor={majorOf(entry) !== currentMajor}
                      change={(verb, body) => change(version, verb, body)}
                    />
                  )}
                </section>
              );
            })}
            {items.length === 1 && (
              <small>{t('A folder with the same id and another version can be rolled out beside this one.')}</small>
            )}
          </>
        );
      }}
    </Await>
  );
}

function Controls({ entry, otherMajor, change }: { entry: CatalogEntry; otherMajor: boolean; change: Change }): VNode {
  const { id, version, current, status, rollout_percent } = entry;
  const skill = `${id}@${version}`;
  const isNow = async (holds: (now: CatalogEntry) => boolean): Promise<boolean> => {
    const { items } = await get<{ items: CatalogEntry[] }>(path`v1/catalog?id=${id}`);
    return items.some((now) => now.version === version && holds(now));
  };
  const withNote = (verb: string) => (form: FormData) => change(verb, { note: textOf(form, 'note') || undefined });
  const note = (
    <Field label={t('Note')} hint={t('Why, and what to use in its place.')}>
      <input name="note" />
    </Field>
  );
  return (
    <div class="row end">
      {!current && serves(entry) && (
        <>
          <Ask
            label={t('Roll out')}
            title={t('Give {skill} a share of the traffic', { skill })}
            act={(form) =>
              change('rollout', { percent: Number(textOf(form, 'percent')), allow_major: form.has('major') })
            }
            happened={(form) => isNow(({ rollout_percent: now = 0 }) => now === Number(textOf(form, 'percent')))}
          >
            <Field
              label={t('Percent')}
              hint={t('0 ends the rollout. It also ends by itself if this version is clearly worse.')}
            >
              <input
                name="percent"
                type="number"
                min={0}
                max={100}
                step="any"
                defaultValue={String(rollout_percent ?? 10)}
                required
              />
            </Field>
            {otherMajor && (
              <label class="row">
                <input type="checkbox" name="major" /> {t('Allow another major version, which may break callers')}
              </label>
            )}
            <Effects skill={skill} verb="rollout" />
          </Ask>
          <Ask
            label={t('Promote')}
            tone="primary"
            title={t('Send all traffic to {skill}?', { skill })}
            act={() => change('promote')}
            happened={() => isNow((now) => now.current)}
          >
            {otherMajor && <p class="notice warn">{t('It is another major version, which may break callers.')}</p>}
            <Effects skill={skill} verb="promote" />
          </Ask>
        </>
      )}
      {(status === 'disabled' || status === 'deprecated') && (
        <Ask label={t('Enable')} title={t('Put {skill} back in service?', { skill })} act={() => change('enable')} />
      )}
      {status === 'ready' && (
        <Ask
          label={t('Deprecate')}
          title={t('Mark {skill} as deprecated? It keeps working.', { skill })}
          act={withNote('deprecate')}
        >
          {note}
        </Ask>
      )}
      {serves(entry) && (
        <Ask
          label={t('Disable')}
          tone="danger"
          title={t('Switch {skill} off? Calls to it will fail.', { skill })}
          act={withNote('disable')}
        >
          {note}
        </Ask>
      )}
    </div>
  );
}

function majorOf(entry: CatalogEntry | undefined): string | undefined {
  return entry?.version.split('.')[0];
}
