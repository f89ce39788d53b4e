import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Account } from '../../../src/secrets/oauth/accounts.js';
import type { SecretListing } from '../../../src/secrets/project-secrets.js';
import type { OwnSecret } from '../../../src/secrets/user-secrets.js';
import type { CatalogEntry } from '../../../src/transports/http/console/wire.js';
import { path, post, remove, withQuery } from '../api.js';
import type { Place } from '../place.js';
import { type Loaded, useGet } from '../requests.js';
import { Ask, Field, textOf } from '../ui/controls.js';
import { Badge, Heading, When } from '../ui/layout.js';
import { Await, Empty, Failure } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { AccountReturn } from './account-return.js';
import { Accounts } from './accounts.js';
import { hostsOf, SealField, SecretCard } from './secret-card.js';
import { type Stored, StoredNotice } from './secret-remarks.js';

export function Secrets({ place }: { place: Place }): VNode {
  const { admin } = useViewer();
  const catalog = useGet<{ items: CatalogEntry[] }>('v1/catalog');
  const project = useGet<{ items: SecretListing[] }>(admin ? 'v1/secrets' : undefined);
  const own = useGet<{ items: OwnSecret[] }>('v1/me/secrets');
  const accounts = useGet<{ items: Account[] }>('v1/me/accounts');
  const [stored, setStored] = useState<Stored>();
  const reload = (): void => [project, own, accounts].forEach((loaded) => loaded.reload());
  const skills = catalog.data?.items ?? [];
  const declared = [...new Set(skills.flatMap((skill) => skill.required_secrets ?? []))].sort();

  const store = async (form: FormData): Promise<void> => {
    const name = textOf(form, 'name');
    const { remarks } = await post<Pick<Stored, 'remarks'>>(path`v1/secrets/${name}`, {
      value: form.get('value'),
      skill: textOf(form, 'skill') || undefined,
      host: hostsOf(form),
    });
    setStored({ name, remarks });
    reload();
  };

  return (
    <>
      <datalist id="declared-secrets">
        {declared.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Heading
        title={t('Secrets')}
        actions={
          admin && (
            <Ask label={t('Set a secret')} title={t('Set a secret')} tone="primary" act={store}>
              <NameAndValue />
              <Field
                label={t('Skill id')}
                hint={t(
                  'Stores the value for this skill and grants it. Left empty, it is the value of the project, granted to none.',
                )}
              >
                <input name="skill" spellcheck={false} />
              </Field>
              <SealField />
            </Ask>
          )
        }
      >
        {t('Write only: nothing here, or anywhere, gives a value back.')}
      </Heading>
      <AccountReturn place={place} onConnected={reload} />
      {stored && <StoredNotice stored={stored} onChange={reload} />}
      <Failure error={accounts.error} onRetry={accounts.reload} />
      <Accounts accounts={accounts.data?.items ?? []} onChange={reload} />
      {admin && (
        <Await of={project}>
          {({ items }) => {
            const names = [...new Set([...items.map(({ name }) => name), ...declared])].sort();
            if (names.length === 0) return <Empty title={t('No skill asks for a secret')} />;
            return names.map((name) => (
              <SecretCard
                key={name}
                secret={
                  items.find((item) => item.name === name) ?? {
                    name,
                    values: [],
                    grants: [],
                    users: 0,
                    user_values: [],
                  }
                }
                askers={skills.filter((skill) => skill.required_secrets?.includes(name))}
                onChange={() => {
                  setStored(undefined);
                  reload();
                }}
              />
            ));
          }}
        </Await>
      )}
      <OwnSecrets own={own} accounts={accounts.data?.items ?? []} onChange={reload} />
    </>
  );
}

interface OwnProps {
  own: Loaded<{ items: OwnSecret[] }>;
  /** Their connections have a card of their own. */
  accounts: Account[];
  onChange: () => void;
}

function OwnSecrets({ own, accounts, onChange }: OwnProps): VNode {
  const isAccount = ({ name, source, session_id }: OwnSecret): boolean =>
    source === 'oauth' && !session_id && accounts.some((account) => account.name === name);
  const store = (form: FormData): Promise<void> =>
    post(path`v1/me/secrets/${textOf(form, 'name')}`, { value: form.get('value') }).then(onChange);
  return (
    <>
      <div class="heading later">
        <div>
          <h2>{t('Your own values')}</h2>
          <p>{t("Your calls use these in place of the project's.")}</p>
        </div>
        <Ask label={t('Set your own')} title={t('Set your own')} act={store}>
          <NameAndValue />
        </Ask>
      </div>
      <Await of={own}>
        {({ items }) => (
          <Table
            rows={items.filter((item) => !isAccount(item))}
            rowKey={({ name, session_id }) => `${name} ${session_id}`}
            empty={<Empty title={t('You have none')} />}
            columns={[
              {
                title: t('Name'),
                class: 'wide',
                cell: ({ name, session_id, ended }) => (
                  <>
                    <code>{session_id ? `${name} (${session_id})` : name}</code>{' '}
                    {ended && <Badge tone="bad">{t('Ended')}</Badge>}
                  </>
                ),
              },
              { title: t('Updated'), class: 'muted', cell: ({ updated_at }) => <When at={updated_at} /> },
              {
                title: t('Actions'),
                class: 'actions',
                cell: ({ name, session_id }) => (
                  <Ask
                    label={t('Delete')}
                    tone="danger"
                    title={t('Delete this value of {name}?', { name })}
                    act={() => remove(withQuery(path`v1/me/secrets/${name}`, { session_id })).then(onChange)}
                  />
                ),
              },
            ]}
          />
        )}
      </Await>
    </>
  );
}

/** A text area, since a password field would drop the line ends of a key. */
function NameAndValue(): VNode {
  return (
    <>
      <Field label={t('Name')}>
        <input name="name" class="mono" list="declared-secrets" autocomplete="off" spellcheck={false} required />
      </Field>
      <Field label={t('Value')} hint={t('At least 8 characters.')}>
        <textarea name="value" class="masked" autocomplete="off" spellcheck={false} required />
      </Field>
    </>
  );
}
