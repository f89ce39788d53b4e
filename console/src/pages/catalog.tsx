import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { SkillHealth } from '../../../src/telemetry/insight-shapes.js';
import type { CatalogEntry } from '../../../src/transports/http/console/wire.js';
import { withQuery } from '../api.js';
import { count, duration } from '../format.js';
import { useKeptFilters } from '../list-filters.js';
import { link, setQuery } from '../place.js';
import { useGet } from '../requests.js';
import { Score, SkillStatus, statusNames } from '../ui/badges.js';
import { Code } from '../ui/code.js';
import { ChoiceFilter } from '../ui/controls.js';
import { Badge, Heading } from '../ui/layout.js';
import { Await, Empty, Failure, Loading } from '../ui/states.js';
import { type Column, Table } from '../ui/table.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { facet, filterRows, type Row, rowsOf, searchRows, sortRows, withRanked } from './catalog-rows.js';

const TYPING_PAUSE_MS = 250;
const RANKED = 50;

export function Catalog({ query }: { query: Record<string, string> }): VNode {
  const { admin, anonymous } = useViewer();
  useKeptFilters('skills', query);
  const catalog = useGet<{ items: CatalogEntry[] }>('v1/catalog', 60_000);
  const health = useGet<{ items: SkillHealth[] }>(anonymous ? undefined : 'v1/health', 60_000);
  // Waiting for the scores keeps rows from jumping under the pointer.
  const scored = anonymous || Boolean(health.data ?? health.error);
  const rows = useMemo(
    () => (catalog.data && scored ? rowsOf(catalog.data.items, health.data?.items) : undefined),
    [catalog.data, health.data, scored],
  );
  return (
    <>
      <Heading title={t('Skills')}>
        {admin || anonymous
          ? t('Everything that you may call.')
          : t('Everything that you may call. The figures are of your own calls.')}
      </Heading>
      {!catalog.error && <Failure error={health.error} onRetry={health.reload} />}
      <Await of={{ ...catalog, data: rows }}>
        {(all) =>
          all.length > 0 ? (
            <Browser rows={all} query={query} />
          ) : (
            <Empty title={t('No skills yet')}>
              {admin
                ? t('Make the first in the project folder:')
                : t('Your roles allow none. Ask an operator for one that does.')}
              {admin && <Code text="skillyard new my-skill" />}
            </Empty>
          )
        }
      </Await>
    </>
  );
}

function Browser({ rows, query }: { rows: Row[]; query: Record<string, string> }): VNode {
  const { admin, anonymous } = useViewer();
  const unused = admin ? t('Unused') : t('Unused by you');
  const settled = query.q ?? '';
  const [text, setText] = useState(settled);
  const typed = useRef(settled);
  // The echo of what was typed must not undo a key that was pressed since.
  useEffect(() => {
    if (settled !== typed.current) setText(settled);
  }, [settled]);
  const settle = (): void => {
    typed.current = text;
    if (text !== settled) setQuery({ q: text });
  };
  useEffect(() => {
    const timer = setTimeout(settle, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);

  const facets = useMemo(
    () => ({
      group: facet(rows, (row) => row.group),
      tag: facet(rows, (row) => row.tags),
      owner: facet(rows, (row) => row.owner),
    }),
    [rows],
  );
  const filtered = useMemo(() => sortRows(filterRows(rows, query), query.sort), [rows, query]);
  const searching = text.trim() !== '';
  const target = searchTarget(query);
  const hits = useGet<{ items: { id: string }[] }>(target);
  const ranked = text === settled ? hits.data?.items : undefined;
  const found = withRanked(searchRows(filtered, text), filtered, ranked);
  const shown = query.sort && searching ? sortRows(found, query.sort) : found;
  const waiting = searching && (text !== settled || (target !== undefined && !hits.data && !hits.error));

  return (
    <>
      <div class="filters">
        <input
          type="search"
          class="grow"
          aria-label={t('Search skills')}
          placeholder={t('Search skills')}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          // A click on a row may come before the pause is over, and Back must still find the text.
          onBlur={settle}
        />
        <ChoiceFilter name="group" label={t('Any group')} query={query} choices={facets.group} />
        <ChoiceFilter name="tag" label={t('Any tag')} query={query} choices={facets.tag} />
        <ChoiceFilter name="owner" label={t('Any owner')} query={query} choices={facets.owner} />
        <ChoiceFilter
          name="status"
          label={t('Any status')}
          query={query}
          choices={Object.entries({ ...statusNames(), ...(!anonymous && { unused }) })}
        />
      </div>
      <div class="spread">
        {' '}
        <small role="status" aria-busy={waiting}>
          {t('{shown} of {n} skills', { shown: count(shown.length), n: count(rows.length) })}
          {searching && anonymous && shown.length > 1 && ` · ${t('closest matches first')}`}
        </small>
        {!anonymous && (
          <ChoiceFilter
            name="sort"
            label={searching ? t('Best match first') : t('Healthiest first')}
            query={query}
            choices={Object.entries({ worst: t('Least healthy first'), use: t('Most used first'), name: t('By name') })}
          />
        )}
      </div>{' '}
      <Failure error={hits.error} onRetry={hits.reload} />
      <Table
        rows={shown}
        rowKey={({ id }) => id}
        columns={columns(!anonymous, unused)}
        empty={
          waiting ? (
            <Loading />
          ) : (
            <Empty title={t('No skill matches')}>
              <a href={link(['skills'])}>{t('Clear the filters')}</a>
            </Empty>
          )
        }
      />
    </>
  );
}

/** The server filters before it keeps the best. It ranks only skills that can be called. */
function searchTarget({ q = '', group, tag, owner, status }: Record<string, string>): string | undefined {
  if (q.trim() === '' || status === 'broken' || status === 'disabled') return undefined;
  return withQuery('v1/search', { q, group, tags: tag, owner, status, limit: RANKED });
}

function columns(scored: boolean, unused: string): (Column<Row> | false)[] {
  return [
    {
      title: t('Skill'),
      class: 'wide',
      cell: ({ id, name, version, status, canary, description }) => (
        <>
          <span class="row tight">
            <a class="name" href={link(['skills', id])}>
              {id}
            </a>
            {name && name !== id && <span>{name}</span>}
            <span class="muted">{version}</span>
            {status !== 'ready' && <SkillStatus status={status} />}
            {canary && <Badge tone="info">{t('Canary {n}%', { n: canary })}</Badge>}
          </span>
          <small class="clip">{description}</small>
        </>
      ),
    },
    { title: t('Group'), class: 'extra muted', cell: ({ group }) => group },
    { title: t('Owner'), class: 'extra muted', cell: ({ owner }) => owner },
    scored && {
      title: t('Calls, 7 days'),
      class: 'extra number',
      cell: ({ health }) => (health?.unused ? <Badge>{unused}</Badge> : health && count(health.week.calls)),
    },
    scored && { title: 'P95', class: 'extra number', cell: ({ health }) => duration(health?.week.p95_ms) },
    scored && { title: t('Health'), class: 'number', cell: ({ health }) => <Score score={health?.score} /> },
  ];
}
