import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { type ApiError, describeFile, readFile } from '../api.js';
import { revealUnseen } from '../exact-text.js';
import { fileRefsIn } from '../file-refs.js';
import { size } from '../format.js';
import { useAction } from '../requests.js';
import { t } from '../words.js';
import { Failure } from './states.js';

const FILES_AT_ONCE = 20;
/** A browser reads the address after the click has returned. */
const KEEP_ADDRESS_MS = 60_000;

/** A download for each file that a call's input or output refers to. Only the call's own caller can read them. */
export function StoredFiles({ value }: { value: unknown }): VNode {
  const refs = useMemo(() => fileRefsIn(value), [value]);
  const [limit, setLimit] = useState(FILES_AT_ONCE);
  return (
    <>
      {refs.slice(0, limit).map((ref) => (
        <StoredFile key={ref} reference={ref} />
      ))}
      {refs.length > limit && (
        <button type="button" onClick={() => setLimit(limit + FILES_AT_ONCE)}>
          {t('Show more ({n} left)', { n: refs.length - limit })}
        </button>
      )}
    </>
  );
}

/** `children` take the place of the Download button. */
export function StoredFile({ reference, children }: { reference: string; children?: ComponentChildren }): VNode {
  const [file, setFile] = useState<{ name?: string; bytes?: number; gone?: boolean }>({});
  const action = useAction();
  useEffect(() => {
    describeFile(reference).then(setFile, (error: ApiError) => setFile({ gone: error.code === 'NOT_FOUND' }));
  }, [reference]);
  return (
    <>
      <div class="file-row">
        <span class="grow">
          {revealUnseen(file.name ?? reference)} {file.bytes !== undefined && <small>{size(file.bytes)}</small>}
          {file.gone && <small>{t('It has expired, or it is not yours.')}</small>}
        </span>
        {children ?? (
          <button
            type="button"
            class="small"
            disabled={file.gone}
            aria-busy={action.busy}
            onClick={() => action.run(() => download(reference))}
          >
            {t('Download')}
          </button>
        )}
      </div>
      <Failure error={action.error} />
    </>
  );
}

/** A plain link would not carry the token. */
async function download(reference: string): Promise<void> {
  const file = await readFile(reference);
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_ADDRESS_MS);
}
