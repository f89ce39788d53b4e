import type { VNode } from 'preact';
import { StoredFile } from '../../ui/stored-file.js';
import { t } from '../../words.js';
import type { Uploads } from './uploads.js';

interface Props {
  field: string;
  uploads: Uploads;
  multiple: boolean;
  onStored: (ref: string) => void;
}

export function FilePicker({ field, uploads, multiple, onStored }: Props): VNode {
  const open = uploads.open.filter((upload) => upload.field === field);
  return (
    <>
      <input
        type="file"
        class="picker"
        aria-label={field}
        multiple={multiple}
        disabled={open.some(({ error }) => !error)}
        onChange={({ currentTarget }) => {
          uploads.send(field, [...(currentTarget.files ?? [])], onStored);
          // So that the same file can be chosen again.
          currentTarget.value = '';
        }}
      />
      {open.map((upload) => (
        <div key={upload.id} class={`file-row ${upload.error ? 'notice bad' : ''}`} role="status">
          <span class="grow">
            {upload.name}: {upload.error?.message ?? t('Uploading…')}
          </span>
          <button type="button" class="small" onClick={() => uploads.dismiss(upload)}>
            {t('Leave it out')}
          </button>
        </div>
      ))}
    </>
  );
}

export function ChosenFile({ reference, onRemove }: { reference: string; onRemove: () => void }): VNode {
  return (
    <StoredFile reference={reference}>
      <button type="button" class="small" onClick={onRemove}>
        {t('Leave it out')}
      </button>
    </StoredFile>
  );
}
