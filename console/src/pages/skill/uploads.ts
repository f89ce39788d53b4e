import { useEffect, useRef, useState } from 'preact/hooks';
import type { FileInfo } from '../../../../src/core/file-ref.js';
import { LostReply, path, post } from '../../api.js';
import { t } from '../../words.js';

export interface Upload {
  id: number;
  /** The field that it is for. */
  field: string;
  name: string;
  /** Without it, the file is on its way. */
  error?: Error;
}

export interface Uploads {
  /** Those under way, and those that failed and have not been dismissed. The input is not whole while there are any. */
  open: Upload[];
  /** Stores the files one after another, so that a list keeps their order. */
  send: (field: string, files: File[], onStored: (ref: string) => void) => void;
  dismiss: (upload: Upload) => void;
}

export function useUploads(): Uploads {
  const [open, setOpen] = useState<Upload[]>([]);
  const wanted = useRef(new Set<number>()).current;
  const lastId = useRef(0);
  useEffect(() => () => wanted.clear(), []);

  const dismiss = ({ id }: Upload): void => {
    wanted.delete(id);
    setOpen((last) => last.filter((upload) => upload.id !== id));
  };
  const store = async (upload: Upload, file: File, onStored: (ref: string) => void): Promise<void> => {
    try {
      const { ref } = await post<FileInfo>(path`v1/files?name=${file.name}`, file);
      if (wanted.has(upload.id)) onStored(ref);
      dismiss(upload);
    } catch (failure) {
      const error = failure instanceof LostReply ? new Error(t('The upload broke off.')) : (failure as Error);
      setOpen((last) => last.map((other) => (other.id === upload.id ? { ...other, error } : other)));
    }
  };
  const send: Uploads['send'] = async (field, files, onStored) => {
    const queue = files.map((file) => ({ file, upload: { id: ++lastId.current, field, name: file.name } }));
    for (const { upload } of queue) wanted.add(upload.id);
    setOpen((last) => [
      ...last.filter((upload) => upload.field !== field || !upload.error),
      ...queue.map(({ upload }) => upload),
    ]);
    for (const { upload, file } of queue) if (wanted.has(upload.id)) await store(upload, file, onStored);
  };
  return { open, send, dismiss };
}
