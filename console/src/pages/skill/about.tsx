import type { VNode } from 'preact';
import type { JsonObject } from '../../../../src/core/json.js';
import type { SkillDetail } from '../../../../src/core/listing.js';
import type { Example } from '../../../../src/core/manifest.js';
import { exactJson } from '../../exact-text.js';
import { duration } from '../../format.js';
import { kindName } from '../../ui/badges.js';
import { JsonBlock } from '../../ui/code.js';
import { Badge, Card, Facts, Names } from '../../ui/layout.js';
import { Markdown } from '../../ui/markdown.js';
import { Empty } from '../../ui/states.js';
import { t } from '../../words.js';
import { type FormField, fieldsOf } from './form-fields.js';

export function About({ skill }: { skill: SkillDetail }): VNode {
  const { readme, manual, input_schema, output_schema, examples = [] } = skill;
  return (
    <div class="main-aside">
      <div class="stack">
        {!skill.kind && <Empty title={t('Its manifest does not load')} />}
        {readme && (
          <Card title="README.md">
            <Markdown text={readme} />
          </Card>
        )}
        {manual && (
          <Card title="SKILL.md">
            <Markdown text={manual} />
          </Card>
        )}
        {input_schema && <Schema title={t('Input')} schema={input_schema} />}
        {output_schema && <Schema title={t('Output')} schema={output_schema} />}
        {examples.length > 0 && <Examples examples={examples} />}
      </div>
      <div class="stack">
        {skill.kind && <Permissions skill={skill} />}
        <Card title={t('Details')}>
          <Facts
            facts={[
              [t('Skill id'), <code>{skill.id}</code>],
              [t('Kind'), skill.kind && kindName(skill.kind)],
              [t('Owner'), skill.owner],
              [t('Group'), skill.group],
              [t('Tags'), skill.tags.length > 0 && <Names names={skill.tags} none="" />],
              [t('Timeout'), skill.timeout_ms && duration(skill.timeout_ms)],
              [t('Latency goal'), skill.latency_goal_ms && duration(skill.latency_goal_ms)],
              [t('Fallback'), skill.fallback_skill_id],
              [
                t('Started by'),
                skill.triggers?.map((trigger) => ('event' in trigger ? trigger.event : trigger.cron)).join(', '),
              ],
              [t('Folder'), <code>{skill.folder}</code>],
            ]}
          />
        </Card>
      </div>
    </div>
  );
}

function Permissions({ skill }: { skill: SkillDetail }): VNode {
  const { side_effect, network_policy, required_secrets = [], dependencies = [], emits = [], limits } = skill;
  const { programs = [], filesystem, folder_paths, isolation } = skill;
  const folders = Object.entries(filesystem?.folders ?? {}).map(([name, access]) =>
    `${name}: ${access === 'write' ? t('read and write') : t('read')} ${folder_paths?.[name] ?? ''}`.trim(),
  );
  const seals = Object.entries(skill.sealed_secrets ?? {}).map(([name, hosts]) => `${name}: ${hosts.join(', ')}`);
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
          [t('Secrets'), <Names names={required_secrets} none={t('None')} />],
          [t('Sealed to'), seals.length > 0 && <Names names={seals} none="" />],
          [t('May call'), <Names names={dependencies} none={t('None')} />],
          [t('Emits'), emits.length > 0 && <Names names={emits} none="" />],
          [t('Files'), skill.filesystem?.scratch ? t('Its own, and a scratch folder') : t('Reads its own')],
          [t('Folders'), folders.length > 0 && <Names names={folders} none="" />],
          [t('Lasting data'), filesystem?.data && shared],
          [t('Programs'), programs.length > 0 && <Names names={programs} none="" />],
          [t('Processes'), isolation && shared],
          [t('Memory'), skill.kind === 'code' && `${limits?.memory_mb} MB`],
          [t('Approval'), skill.approval_required && t('A person approves each call')],
          [t('Anonymous'), skill.auth_required && t('Refused')],
        ]}
      />
    </Card>
  );
}

function Schema({ title, schema }: { title: string; schema: JsonObject }): VNode {
  const flat = (fields: FormField[]): FormField[] => fields.flatMap((field) => [field, ...flat(field.children)]);
  const fields = flat(fieldsOf(schema));
  return (
    <Card title={title}>
      {fields.length === 0 && <p class="muted">{t('It names no fields.')}</p>}
      <ul class="lines">
        {fields.map(({ key, path, type, required, description, choices }) => (
          <li key={key}>
            <span>
              <code class="name">{path.join('.')}</code>{' '}
              <span class="muted">
                {choices.length > 0 && type !== 'boolean'
                  ? choices.map((choice) => exactJson(choice)).join(' | ')
                  : type}
              </span>
              {description && <small>{description}</small>}
            </span>
            {required && <Badge>{t('Required')}</Badge>}
          </li>
        ))}
      </ul>
      <details>
        <summary>JSON Schema</summary>
        <JsonBlock value={schema} />
      </details>
    </Card>
  );
}

function Examples({ examples }: { examples: Example[] }): VNode {
  return (
    <Card title={t('Examples')}>
      {examples.map(({ request, ...example }, at) => (
        <details key={at} open={at === 0}>
          <summary>{request ?? t('Example {n}', { n: at + 1 })}</summary>
          <JsonBlock value={example} />
        </details>
      ))}
    </Card>
  );
}
