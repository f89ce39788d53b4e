import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { SkillHealth } from '../../../src/telemetry/insight-shapes.js';
import type { CatalogEntry } from '../../../src/transports/http/console/wire.js';
import { path } from '../api.js';
import { count, duration } from '../format.js';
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
import { facet, filterRows, type Row, rowsOf, searchRows, sortRows } from './catalog-rows.js';

const TYPING_PAUSE_MS = 250;

export function Catalog({ query }: { query: Record<string, string> }): VNode {
  const { admin, anonymous } = useViewer();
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
  const { anonymous } = useViewer();
  const settled = query.q ?? '';
  const [text, setText] = useState(settled);
  const typed = useRef(settled);
  // The echo of what was typed must not undo a key that was pressed since.
  useEffect(() => {
    if (settled !== typed.current) setText(settled);
  }, [settled]);
  useEffect(() => {
    const settle = (): void => {
      typed.current = text;
      if (text !== settled) setQuery({ q: text });
    };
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
  const exact = searchRows(filtered, text);
  // A request in plain words rarely matches to the letter, so the server's ranked search takes over.
  const loosely = exact.length === 0 && text.trim() !== '';
  const hits = useGet<{ items: { id: string }[] }>(
    loosely && settled.trim() ? path`v1/search?limit=50&q=${settled}` : undefined,
  );
  const shown = loosely
    ? (hits.data?.items.flatMap(({ id }) => filtered.find((row) => row.id === id) ?? []) ?? [])
    : exact;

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
        />
        <ChoiceFilter name="group" label={t('Any group')} query={query} choices={facets.group} />
        <ChoiceFilter name="tag" label={t('Any tag')} query={query} choices={facets.tag} />
        <ChoiceFilter name="owner" label={t('Any owner')} query={query} choices={facets.owner} />
        <ChoiceFilter
          name="status"
          label={t('Any status')}
          query={query}
          choices={Object.entries({ ...statusNames(), ...(!anonymous && { unused: t('Unused') }) })}
        />
      </div>
      <div class="spread">
        {' '}
        <small role="status">
          {t('{shown} of {n} skills', { shown: count(shown.length), n: count(rows.length) })}
          {loosely && shown.length > 0 && ` · ${t('closest matches first')}`}
        </small>
        {!anonymous && (
          <ChoiceFilter
            name="sort"
            label={t('Healthiest first')}
            query={query}
            choices={Object.entries({ worst: t('Least healthy first'), use: t('Most used first'), name: t('By name') })}
          />
        )}
      </div>{' '}
      <Failure error={hits.error} onRetry={hits.reload} />
      <Table
        rows={shown}
        rowKey={({ id }) => id}
        columns={columns(!anonymous)}
        empty={
          loosely && !hits.data && !hits.error ? (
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

function columns(scored: boolean): (Column<Row> | false)[] {
  return [
    {
      title: t('Skill'),
      class: 'wide',
      cell: ({ id, version, status, canary, description }) => (
        <>
          <span class="row tight">
            <a class="name" href={link(['skills', id])}>
              {id}
            </a>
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
      cell: ({ health }) => (health?.unused ? <Badge>{t('Unused')}</Badge> : health && count(health.week.calls)),
    },
    scored && { title: 'P95', class: 'extra number', cell: ({ health }) => duration(health?.week.p95_ms) },
    scored && { title: t('Health'), class: 'number', cell: ({ health }) => <Score score={health?.score} /> },
  ];
}
