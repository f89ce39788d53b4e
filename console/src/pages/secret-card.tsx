import type { VNode } from 'preact';
import type { SkillDetail } from '../../../src/core/listing.js';
import type { SecretListing } from '../../../src/secrets/project-secrets.js';
import type { CatalogEntry } from '../../../src/transports/http/console/wire.js';
import { path, post, remove, withQuery } from '../api.js';
import { callerName } from '../format.js';
import { link } from '../place.js';
import { useGet } from '../requests.js';
import { Ask, Field, textOf } from '../ui/controls.js';
import { Badge, Card, Facts, Names, When } from '../ui/layout.js';
import { Await } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { t } from '../words.js';
import { UseProjectValue } from './secret-remarks.js';

interface Props {
  secret: SecretListing;
  /** The versions that declare it. */
  askers: CatalogEntry[];
  onChange: () => void;
}

export function SecretCard({ secret: { name, values, grants, users, user_values }, askers, onChange }: Props): VNode {
  const change = (verb: string, skill: string, host?: string[]): Promise<void> =>
    post(path`v1/secrets/${name}/${verb}`, { skill, host }).then(onChange);
  const revoke = (ref: string, warning?: string): VNode => (
    <Ask
      label={t('Revoke')}
      tone="danger"
      title={t('Take {name} from {skill}?', { name, skill: ref })}
      act={() => change('revoke', ref)}
    >
      {warning && <p class="notice warn">{warning}</p>}
    </Ask>
  );
  const ofProject = values.some(({ skill }) => !skill);
  const strays = grants.filter((grant) => !askers.some(({ folder }) => folder === grant.folder));
  return (
    <Card
      title={<code>{name}</code>}
      actions={askers.length === 0 && <Badge tone="warn">{t('No skill declares it')}</Badge>}
    >
      <div class="halves">
        <ul class="lines wrapping" aria-label={t('Values')}>
          {values.length === 0 && <li class="muted">{t('No value is stored.')}</li>}
          {values.map(({ skill, source, updated_at }) => (
            <li key={`${skill} ${source}`}>
              <span>
                {skill ? t('Value for {skill}', { skill }) : t('Value of the project')}{' '}
                <span class="muted">· {updated_at ? <When at={updated_at} /> : source}</span>
                {skill && ofProject && <small>{t("It is used in place of the project's.")}</small>}
              </span>
              {source === 'store' && (
                <div class="row">
                  {skill && ofProject && <UseProjectValue name={name} skill={skill} onDone={onChange} />}
                  <Ask
                    label={t('Delete')}
                    tone="danger"
                    title={t('Delete this value of {name}?', { name })}
                    act={() => remove(withQuery(path`v1/secrets/${name}`, { skill })).then(onChange)}
                  >
                    <p>{t('Calls that need it will fail. This cannot be undone.')}</p>
                  </Ask>
                </div>
              )}
            </li>
          ))}
        </ul>
        <ul class="lines" aria-label={t('Grants')}>
          {askers.map(({ id, version, folder }) => {
            const ref = `${id}@${version}`;
            const grant = grants.find((candidate) => candidate.folder === folder);
            return (
              <li key={folder}>
                <span>
                  <a href={link(['skills', ref])}>{ref}</a>{' '}
                  <Badge tone={grant && !grant.lapsed ? 'good' : 'warn'}>
                    {grant ? (grant.lapsed ? t('Lapsed') : t('Granted')) : t('Not granted')}
                  </Badge>
                  {grant?.sealed && (
                    <small>
                      {t('Sealed to')} {grant.sealed.join(', ')}
                    </small>
                  )}
                  {grant?.lapsed && <small>{grant.lapsed}</small>}
                </span>
                <span class="row">
                  {(!grant || grant.lapsed) && (
                    <Ask
                      label={t('Grant')}
                      title={t('Let {skill} have {name}?', { name, skill: ref })}
                      act={(form) => change('grant', ref, hostsOf(form))}
                    >
                      <Reach reference={ref} />
                      <SealField />
                    </Ask>
                  )}
                  {grant && revoke(ref)}
                </span>
              </li>
            );
          })}
          {strays.map(({ skill, folder, lapsed }) => (
            <li key={folder}>
              <span>
                {skill} <small>{lapsed ?? folder}</small>
              </span>
              {revoke(skill, t('Every version of this skill loses it, including those in use.'))}
            </li>
          ))}
        </ul>
      </div>
      {users > 0 && (
        <details>
          <summary>{t('Users with their own value: {n}', { n: users })}</summary>
          <UserValues name={name} values={user_values} onChange={onChange} />
        </details>
      )}
    </Card>
  );
}

function UserValues(props: { name: string; values: SecretListing['user_values']; onChange: () => void }): VNode {
  const { name, values, onChange } = props;
  return (
    <Table
      rows={values}
      rowKey={({ user, tenant }) => JSON.stringify([user, tenant])}
      columns={[
        {
          title: t('User'),
          class: 'wide',
          cell: ({ user, tenant, source }) => (
            <>
              {callerName({ caller: user, tenant })} {source === 'oauth' && <Badge>OAuth</Badge>}
            </>
          ),
        },
        { title: t('Updated'), class: 'extra muted', cell: ({ updated_at }) => <When at={updated_at} /> },
        {
          title: t('Actions'),
          class: 'actions',
          cell: ({ user, tenant }) => (
            <Ask
              label={t('Remove')}
              tone="danger"
              title={t('Remove the {name} of {user}?', { name, user: callerName({ caller: user, tenant }) })}
              act={() => remove(withQuery(path`v1/secrets/${name}`, { user, tenant })).then(onChange)}
            >
              <p>
                {t(
                  "Their calls then use the skill's or the project's value, or fail if there is none. This cannot be undone.",
                )}
              </p>
            </Ask>
          ),
        },
      ]}
    />
  );
}

export function SealField(): VNode {
  return (
    <Field
      label={t('Seal to hosts')}
      hint={t('Only these hosts get the value, and the code a placeholder. Left empty, an earlier seal stays.')}
    >
      <input name="host" class="mono" placeholder="api.example.com" spellcheck={false} />
    </Field>
  );
}

export function hostsOf(form: FormData): string[] | undefined {
  return textOf(form, 'host').match(/[^\s,]+/g) ?? undefined;
}

function Reach({ reference }: { reference: string }): VNode {
  return (
    <Await of={useGet<SkillDetail>(path`v1/skills/${reference}`)}>
      {(skill) => (
        <>
          <p>{t('Unless it is sealed, the code can read the value, and send it to these:')}</p>
          <Facts
            facts={[
              [t('Hosts'), <Names names={skill.network_policy?.allowed_hosts ?? []} none={t('No network')} />],
              [t('May call'), <Names names={skill.dependencies ?? []} none={t('None')} />],
            ]}
          />
        </>
      )}
    </Await>
  );
}
