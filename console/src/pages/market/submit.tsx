import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { groupBy } from '../../../../src/core/maps.js';
import type { EditableTable } from '../../../../src/extensions/market/editable-table.js';
import type { Statement, Submission } from '../../../../src/extensions/market/submission.js';
import { path, post, withQuery } from '../../api.js';
import { useDraft } from '../../drafts.js';
import { size } from '../../format.js';
import { link } from '../../place.js';
import { useAction, useGet } from '../../requests.js';
import { Code } from '../../ui/code.js';
import { Ask, Field, Segments } from '../../ui/controls.js';
import { Card, Heading } from '../../ui/layout.js';
import { Await, Failure } from '../../ui/states.js';
import { t } from '../../words.js';
import { focusFirstRemark, Remarks, RemarksContext, Text } from './rules/controls.js';
import { type Draft, emptyDraft } from './rules/draft.js';
import { Losses } from './rules/edit.js';
import { RulesForm } from './rules/form.js';
import { draftOf } from './rules/read-manifest.js';
import { awaitTests, failuresOf, manifestOf, useCheck } from './rules/use-check.js';
import { type Remark, WrittenTable } from './rules/write-manifest.js';
import { readStatement, StatementForm, type TypedStatement } from './statement-form.js';

type Way = 'upload' | 'rules' | 'yaml';

/** Past this, the form is slow to draw, so a table opens as YAML. */
const MAX_RULES_IN_FORM = 100;

interface Typed extends TypedStatement {
  way: Way;
  rules: Draft;
  yaml: string;
}

/** The query may name a `skill` or a `submission` whose rules to start from. */
export function Submit({ maxBytes, query }: { maxBytes: number; query: Record<string, string> }): VNode {
  const { skill, submission } = query;
  const source = skill
    ? path`v1/market/tables/${skill}`
    : submission && path`v1/market/submissions/${submission}/table`;
  const loaded = useGet<EditableTable>(source || undefined);
  if (!source) return <SubmitForm name="new" maxBytes={maxBytes} />;
  return (
    <Await of={loaded}>{(from) => <SubmitForm key={source} name={source} from={from} maxBytes={maxBytes} />}</Await>
  );
}

function SubmitForm({ name, from, maxBytes }: { name: string; from?: EditableTable; maxBytes: number }): VNode {
  const [typed, setTyped, discard] = useDraft(`submit:${name}`, () => typedOf(from));
  const set = (changes: Partial<Typed>): void => setTyped((last) => ({ ...last, ...changes }));
  const { way } = typed;
  const written = useMemo(() => (way === 'rules' ? new WrittenTable(typed.rules) : undefined), [way, typed.rules]);
  const table = way === 'yaml' ? typed.yaml : written;
  const check = useCheck(table);
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  const [stops, setStops] = useState(0);
  const [failed, setFailed] = useState<Remark[]>([]);
  useLayoutEffect(() => {
    if (stops > 0 && form.current) focusFirstRemark(form.current);
  }, [stops]);
  useEffect(() => setFailed([]), [way]);

  const { statement, errors: unstated } = readStatement(typed, way === 'rules');
  const own = [...(written?.errors ?? []), ...unstated];
  // Errors wait for the first try, so that a form does not start out red.
  const shown = [...own, ...check.remarks, ...failed].filter((remark) => stops > 0 || !isError(remark));
  // Each control reads this, so a new map would draw them all at every key.
  const byPlace = useMemo(() => groupBy(shown, ({ place }) => place), [JSON.stringify(shown)]);
  const stop = (): void => setStops((last) => last + 1);

  const submit = async (): Promise<void> => {
    setFailed([]);
    // The form's own errors show even if the server does not answer.
    const found = await check.now().catch((error: unknown) => (own.length > 0 ? [] : Promise.reject(error as Error)));
    const isNews = ({ message }: Remark): boolean => !shown.some((seen) => seen.message === message);
    if (own.length > 0 || found.some(isError) || (written && found.some(isNews))) return stop();
    const here = location.hash;
    const { id } = await (table === undefined
      ? upload(form.current, statement, maxBytes)
      : post<Submission>('v1/market/submissions', { ...statement, manifest: manifestOf(table) }));
    const tested = table === undefined ? undefined : await awaitTests(id).catch(() => undefined);
    const failures = written && tested?.status === 'failed' ? failuresOf(tested, written) : [];
    setFailed(failures);
    if (failures.length > 0) return stop();
    // Until its tests have passed, the table may need another edit.
    if (table === undefined) set({ purpose: '', owner: '', goal: '' });
    else if (tested?.status === 'in_review') discard();
    if (location.hash === here) location.hash = link(['market', id]);
  };

  const startOver = async (): Promise<void> => {
    discard();
    setStops(0);
    setFailed([]);
  };
  const ways: [Way, string][] = [
    ['upload', t('Upload a package')],
    ['rules', t('Fill in rules')],
    ['yaml', 'YAML'],
  ];

  return (
    <div class="stack narrow">
      <Heading
        back={[t('Marketplace'), link(['market'])]}
        title={from ? t('Edit {skill}', { skill: `${from.skill} ${from.version}` }) : t('Submit a skill')}
        actions={
          way !== 'upload' && (
            <Ask label={t('Start over')} title={t('Discard what you have typed?')} tone="danger" act={startOver} />
          )
        }
      >
        {t('It is tested with no network and no secrets. Nothing is served until someone else approves it.')}
      </Heading>
      <form
        ref={form}
        class="stack"
        noValidate={way === 'rules'}
        onSubmit={(event) => {
          event.preventDefault();
          action.run(submit);
        }}
      >
        <RemarksContext.Provider value={byPlace}>
          <div>
            <Segments<Way>
              label={t('How to submit')}
              value={way}
              onChange={(next) => set({ way: next })}
              choices={ways.filter(([one]) => one !== 'rules' || !from || from.manifest)}
            />
          </div>
          {from && way !== 'upload' && <Losses table={from} asForm={way === 'rules'} />}
          {way === 'upload' && (
            <Card>
              <Field label={t('Package')} hint={t('Up to {size}. This command makes one:', { size: size(maxBytes) })}>
                <input type="file" name="package" required />
              </Field>
              <Code text="skillyard pack ID --out skill.tgz" />
            </Card>
          )}
          {way === 'rules' && (
            <RulesForm draft={typed.rules} set={(changes) => set({ rules: { ...typed.rules, ...changes } })} />
          )}
          {way === 'yaml' && (
            <Card>
              <Text
                place="yaml"
                label="skill.yaml"
                hint={`${t('The manifest of a rules skill. Any other kind goes as a package.')} ${t('What you type in the form does not show here.')}`}
                area="mono tall"
                required
                value={typed.yaml}
                onValue={(yaml) => set({ yaml })}
              />
            </Card>
          )}
          <StatementForm typed={typed} needsOwner={way === 'rules'} set={set} />
          <Remarks place="table" />
        </RemarksContext.Provider>
        <Summary remarks={shown} onShow={() => form.current && focusFirstRemark(form.current)} />
        <Failure error={action.error} />
        <div>
          <button type="submit" class="primary" aria-busy={action.busy}>
            {t('Submit for review')}
          </button>
        </div>
      </form>
    </div>
  );
}

/** It stands by the button, since the remarks themselves may be far up the page. */
function Summary({ remarks, onShow }: { remarks: Remark[]; onShow: () => void }): VNode | null {
  const errors = remarks.filter(isError);
  const [first] = errors.length > 0 ? errors : remarks;
  if (!first) return null;
  return (
    <div class={`notice spread ${errors.length > 0 ? 'bad' : 'warn'}`} role={errors.length > 0 ? 'alert' : 'status'}>
      <span>
        {errors.length > 0
          ? t('Errors to correct: {n}.', { n: errors.length })
          : t('Warnings: {n}. You can still submit it.', { n: remarks.length })}{' '}
        {(errors.length === 0 || first.place === 'yaml') && first.message}
      </span>
      <button type="button" class="small" onClick={onShow}>
        {t('Go to the first')}
      </button>
    </div>
  );
}

function typedOf(from: EditableTable | undefined): Typed {
  const goal = from?.latency_goal_ms ?? from?.manifest?.latency_goal_ms;
  const draft = from?.manifest && draftOf(from.manifest);
  const suitsForm = draft && draft.rules.length <= MAX_RULES_IN_FORM;
  return {
    way: from ? (suitsForm ? 'rules' : 'yaml') : 'upload',
    rules: draft ?? emptyDraft(),
    yaml: from?.text ?? '',
    purpose: from?.purpose ?? '',
    owner: from?.owner ?? '',
    goal: typeof goal === 'number' ? String(goal) : '',
  };
}

function upload(form: HTMLFormElement | null, statement: Statement, maxBytes: number): Promise<Submission> {
  const file = new FormData(form ?? undefined).get('package') as File;
  if (file.size > maxBytes)
    throw new Error(t('The package is larger than the limit of {size}.', { size: size(maxBytes) }));
  return post(withQuery('v1/market/uploads', { ...statement }), file);
}

function isError({ severity }: Remark): boolean {
  return severity === 'error';
}
