import type { VNode } from 'preact';
import type { SkillDetail } from '../../../../src/core/listing.js';
import { path } from '../../api.js';
import { useListLink } from '../../list-filters.js';
import { link } from '../../place.js';
import { useGet } from '../../requests.js';
import { SkillStatus } from '../../ui/badges.js';
import { Badge, Heading, Tabs } from '../../ui/layout.js';
import { Await, Problems } from '../../ui/states.js';
import { useViewer } from '../../viewer.js';
import { t } from '../../words.js';
import { EditRules } from '../market/rules/edit.js';
import { About } from './about.js';
import { Graph } from './graph.js';
import { HealthTab } from './health.js';
import { TryIt } from './try-it.js';
import { Versions } from './versions.js';

interface Props {
  /** `id` or `id@version`. */
  reference: string;
  tab: string | undefined;
  query: Record<string, string>;
}

export function SkillPage({ reference, tab, query }: Props): VNode {
  const { anonymous } = useViewer();
  const list = useListLink('skills');
  const loaded = useGet<SkillDetail>(path`v1/skills/${reference}`);
  return (
    <Await of={loaded}>
      {(skill) => {
        const tabs = [
          { name: 'about', title: t('About'), body: <About skill={skill} /> },
          { name: 'try', title: t('Try it'), body: <TryIt skill={skill} reference={reference} /> },
          ...(anonymous
            ? []
            : [{ name: 'health', title: t('Health'), body: <HealthTab skill={skill} query={query} /> }]),
          { name: 'versions', title: t('Versions'), body: <Versions id={skill.id} onChange={loaded.reload} /> },
          { name: 'graph', title: t('Dependencies'), body: <Graph reference={reference} /> },
        ];
        const current = tabs.find(({ name }) => name === tab) ?? tabs[0];
        return (
          <>
            <Heading
              back={[t('Skills'), list]}
              title={
                <>
                  {skill.name ?? skill.id} <Badge>{skill.version}</Badge> <SkillStatus status={skill.status} />
                  {!skill.current && <Badge tone="info">{t('Not the current version')}</Badge>}
                </>
              }
              actions={
                !anonymous && (
                  <>
                    <EditRules kind={skill.kind} from={{ skill: `${skill.id}@${skill.version}` }} />
                    <a class="button" href={link(['calls'], { skill: skill.id })}>
                      {t('Its calls')}
                    </a>
                  </>
                )
              }
            >
              {skill.description}
            </Heading>
            {skill.note && <p class="notice warn">{skill.note}</p>}
            <Problems problems={skill.problems} />
            <Tabs
              tabs={tabs.map((item) => ({
                title: item.title,
                href: link(['skills', reference, item.name]),
                current: item === current,
              }))}
            />
            {current?.body}
          </>
        );
      }}
    </Await>
  );
}
