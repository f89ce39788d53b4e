import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Submission } from '../../../../src/extensions/market/submission.js';
import { post, withQuery } from '../../api.js';
import { size } from '../../format.js';
import { link } from '../../place.js';
import { useAction } from '../../requests.js';
import { Code } from '../../ui/code.js';
import { Field, Segments, textOf } from '../../ui/controls.js';
import { Card, Heading } from '../../ui/layout.js';
import { Failure } from '../../ui/states.js';
import { t } from '../../words.js';
import { emptyDraft, manifestOf } from './rules-draft.js';
import { RulesForm } from './rules-form.js';

type Way = 'upload' | 'rules' | 'yaml';

export function Submit({ maxBytes }: { maxBytes: number }): VNode {
  const [way, setWay] = useState<Way>('upload');
  const [draft, setDraft] = useState(emptyDraft);
  const [yaml, setYaml] = useState('');
  const action = useAction();

  const send = (form: FormData): Promise<Submission> => {
    const statement = {
      purpose: textOf(form, 'purpose'),
      owner: textOf(form, 'owner') || undefined,
      latency_goal_ms: Number(textOf(form, 'goal')) || undefined,
    };
    if (way !== 'upload')
      return post('v1/market/submissions', { ...statement, manifest: way === 'yaml' ? yaml : manifestOf(draft) });
    const file = form.get('package') as File;
    if (file.size > maxBytes)
      throw new Error(t('The package is larger than the limit of {size}.', { size: size(maxBytes) }));
    return post(withQuery('v1/market/uploads', statement), file);
  };

  return (
    <form
      class="stack narrow"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        action.run(async () => (location.hash = link(['market', (await send(form)).id])));
      }}
    >
      <Heading back={[t('Marketplace'), link(['market'])]} title={t('Submit a skill')}>
        {t('It is tested with no network and no secrets. Nothing is served until someone else approves it.')}
      </Heading>
      <div>
        <Segments<Way>
          label={t('How to submit')}
          value={way}
          onChange={setWay}
          choices={[
            ['upload', t('Upload a package')],
            ['rules', t('Fill in rules')],
            ['yaml', 'YAML'],
          ]}
        />
      </div>
      {way === 'upload' && (
        <Card>
          <Field label={t('Package')} hint={t('Up to {size}. This command makes one:', { size: size(maxBytes) })}>
            <input type="file" name="package" required />
          </Field>
          <Code text="skillyard pack ID --out skill.tgz" />
        </Card>
      )}
      {way === 'rules' && <RulesForm draft={draft} onChange={setDraft} />}
      {way === 'yaml' && (
        <Card>
          <Field label="skill.yaml" hint={t('The manifest of a rules skill. Any other kind goes as a package.')}>
            <textarea
              class="mono tall"
              spellcheck={false}
              required
              value={yaml}
              onInput={({ currentTarget }) => setYaml(currentTarget.value)}
            />
          </Field>
        </Card>
      )}
      <Card title={t('For the reviewer')}>
        <Field label={t('Purpose')} hint={t('Who needs it, and what for.')}>
          <textarea name="purpose" maxLength={1000} required />
        </Field>
        <div class="fields">
          <Field
            label={t('Owner')}
            hint={way === 'rules' ? t('The team that answers for it.') : t("Left empty, it is the manifest's.")}
          >
            <input name="owner" maxLength={200} required={way === 'rules'} />
          </Field>
          <Field label={t('Latency goal, in ms')} hint={t('The P95 that it should meet. Optional.')}>
            <input name="goal" type="number" min={1} />
          </Field>
        </div>
      </Card>
      <Failure error={action.error} />
      <div>
        <button type="submit" class="primary" aria-busy={action.busy}>
          {t('Submit for review')}
        </button>
      </div>
    </form>
  );
}
