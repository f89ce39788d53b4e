import type { ComponentChildren, VNode } from 'preact';
import type { SkillDetail } from '../../../../src/core/listing.js';
import { Badge, Card, Facts, Names } from '../../ui/layout.js';
import { t } from '../../words.js';

export function Permissions({ skill }: { skill: SkillDetail }): VNode {
  const { side_effect, network_policy, required_secrets = [], dependencies = [], emits = [], limits } = skill;
  const { programs = [], filesystem, folder_paths = {}, sealed_secrets = {}, isolation } = skill;
  const seals = new Map(Object.entries(sealed_secrets));
  const secrets = required_secrets.map((name): Explained => {
    const hosts = seals.get(name)?.join(', ');
    return [
      name,
      hosts ? t('Sealed: only {hosts} gets the value.', { hosts }) : t('Not sealed: the skill gets the value.'),
    ];
  });
  const paths = new Map(Object.entries(folder_paths));
  const folders = Object.entries(filesystem?.folders ?? {}).map(([name, access]): Explained => {
    const folder = paths.get(name) ?? t('a folder that the operator chooses');
    return [
      name,
      access === 'write' ? t('Reads and changes {folder}', { folder }) : t('Only reads {folder}', { folder }),
    ];
  });
  const shared = isolation === 'shared' ? t('Shared by all callers') : t('Apart for each caller');
  return (
    <Card title={t('Permissions')}>
      <Facts
        facts={[
          [
            t('Effects'),
            <Badge tone={side_effect ? 'warn' : 'good'}>{side_effect ? t('May change things') : t('Read only')}</Badge>,
          ],
          [t('Hosts'), <Names names={network_policy?.allowed_hosts ?? []} none={t('No network')} />],
          [t('Secrets'), explain(secrets) ?? <span class="muted">{t('None')}</span>],
          [t('May call'), <Names names={dependencies} none={t('None')} />],
          [t('Emits'), emits.length > 0 && <Names names={emits} none="" />],
          [t('Files'), filesystem?.scratch ? t('Its own, and a scratch folder') : t('Reads its own')],
          [t('Folders'), explain(folders)],
          [t('Lasting data'), filesystem?.data && shared],
          [
            t('Programs'),
            programs.length > 0 && (
              <div class="explained">
                <Names names={programs} none="" />
                <small>{t('It can start these and any other installed program, inside its sandbox.')}</small>
              </div>
            ),
          ],
          [t('Processes'), isolation && shared],
          [t('Memory'), skill.kind === 'code' && `${limits?.memory_mb} MB`],
          [t('Approval'), skill.approval_required && t('A person approves each call')],
          [t('Anonymous'), skill.auth_required && t('Refused')],
        ]}
      />
    </Card>
  );
}

type Explained = [name: string, words: string];

function explain(entries: Explained[]): ComponentChildren {
  if (entries.length === 0) return undefined;
  return entries.map(([name, words]) => (
    <div key={name} class="explained">
      <code class="chip">{name}</code>
      <small>{words}</small>
    </div>
  ));
}
