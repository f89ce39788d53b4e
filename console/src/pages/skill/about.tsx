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
import { ServerOf } from '../servers.js';
import { type FormField, fieldsOf } from './form-fields.js';
import { Permissions } from './permissions.js';

export function About({ skill }: { skill: SkillDetail }): VNode {
  const { readme, manual, input_schema, output_schema, examples = [] } = skill;
  return (
    <div class="main-aside">
      <div class="stack">
        {!skill.kind && <Empty title={t('Its manifest does not load')} />}
        {skill.kind === 'code' && <ServerOf id={skill.id} />}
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
