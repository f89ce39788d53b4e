import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Changes, FileView, SubmittedFile } from '../../../../src/extensions/market/submission.js';
import { path as encoded } from '../../api.js';
import { revealUnseen } from '../../exact-text.js';
import { count, size } from '../../format.js';
import { useGet } from '../../requests.js';
import { Segments } from '../../ui/controls.js';
import { Badge, Card, type Tone } from '../../ui/layout.js';
import { Await, Empty } from '../../ui/states.js';
import { type Phrase, t } from '../../words.js';

const CHANGES: Record<SubmittedFile['change'], [Phrase, Tone]> = {
  changed: ['Changed', 'warn'],
  added: ['Added', 'good'],
  removed: ['Removed', 'bad'],
  same: ['Unchanged', 'plain'],
};
const LINES_AT_ONCE = 2000;
const MARKS: Record<string, string> = { '+': 'good', '-': 'bad', '@': 'info' };

export function Files({ id, files, changes }: { id: string; files: SubmittedFile[]; changes?: Changes }): VNode {
  const order = Object.keys(CHANGES);
  const carried = ({ path }: SubmittedFile): number => Number(path.includes('node_modules/'));
  const sorted = files.toSorted((a, b) => carried(a) - carried(b) || order.indexOf(a.change) - order.indexOf(b.change));
  const [chosen, setChosen] = useState(sorted[0]?.path);
  const view = useGet<FileView>(chosen && encoded`v1/market/submissions/${id}/file?path=${chosen}`);
  return (
    <Card title={t('Files')}>
      {changes?.against && !changes.files_compared && (
        <p class="notice">
          {t('You may not read the files of {version}, so these are not compared with them.', {
            version: changes.against,
          })}
        </p>
      )}
      <div class="files">
        <div class="file-list">
          {sorted.map(({ path, change }) => (
            <button key={path} type="button" aria-pressed={path === chosen} onClick={() => setChosen(path)}>
              <code>{revealUnseen(path)}</code>
              {changes?.files_compared && <Badge tone={CHANGES[change][1]}>{t(CHANGES[change][0])}</Badge>}
            </button>
          ))}
        </div>
        <div class="stack">
          <Await of={view}>{(file) => <Source key={file.path} file={file} />}</Await>
        </div>
      </div>
    </Card>
  );
}

function Source({ file: { path, bytes, text, earlier_text, diff } }: { file: FileView }): VNode {
  const [mode, setMode] = useState<'diff' | 'whole'>(diff ? 'diff' : 'whole');
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  const source = mode === 'diff' ? diff : (text ?? earlier_text);
  const replacedByBytes = text === undefined && earlier_text !== undefined && mode === 'whole';
  const lines = source?.replace(/\r?\n$/, '').split(/\r?\n/) ?? [];
  return (
    <>
      <div class="spread">
        <small>
          {[revealUnseen(path), size(bytes), replacedByBytes && t('this is the earlier text')]
            .filter(Boolean)
            .join(' · ')}
        </small>
        {diff && (
          <Segments<'diff' | 'whole'>
            label={t('View')}
            value={mode}
            onChange={setMode}
            choices={[
              ['diff', t('Changes')],
              ['whole', t('Whole file')],
            ]}
          />
        )}
      </div>
      {source === undefined ? (
        <Empty title={t('This file is not text')} />
      ) : (
        <div class={`source ${mode}`} tabIndex={0} role="region" aria-label={path}>
          {lines.slice(0, limit).map((line, at) => (
            <p key={at} class={mode === 'diff' ? MARKS[line.charAt(0)] : undefined}>
              <span>{revealUnseen(line)}</span>
            </p>
          ))}
        </div>
      )}
      {lines.length > limit && (
        <button type="button" class="danger" onClick={() => setLimit(limit + LINES_AT_ONCE)}>
          {t('Show more ({n} left)', { n: count(lines.length - limit) })}
        </button>
      )}
    </>
  );
}
