import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Remark } from '../../../src/secrets/remarks.js';
import { path, remove, withQuery } from '../api.js';
import { Ask } from '../ui/controls.js';
import { t } from '../words.js';

export interface Stored {
  name: string;
  remarks?: Remark[];
}

/** Says that a value was stored, and where it will have no effect. */
export function StoredNotice({ stored, onChange }: { stored: Stored; onChange: () => void }): VNode {
  const { name, remarks = [] } = stored;
  const [mended, setMended] = useState<Remark[]>([]);
  const mend = (remark: Remark) => (): void => {
    setMended((last) => [...last, remark]);
    onChange();
  };
  const left = remarks.filter((remark) => !mended.includes(remark));
  if (remarks[0]?.kind === 'undeclared' && left.length === 0) return <></>;
  return (
    <div class={`notice stack ${left.length > 0 ? 'warn' : 'good'}`} role="status">
      <strong>{t('Stored {name}.', { name })}</strong>
      {left.map((remark) => (
        <div key={remark.message} class="spread">
          <span>{wordsOf(remark, name)}</span>
          {remark.kind === 'skill_value' && remark.source === 'store' && (
            <UseProjectValue name={name} skill={remark.skill} onDone={mend(remark)} />
          )}
          {remark.kind === 'undeclared' && (
            <Ask
              label={t('Delete')}
              tone="danger"
              title={t('Delete this value of {name}?', { name })}
              act={() => remove(path`v1/secrets/${name}`).then(mend(remark))}
            />
          )}
        </div>
      ))}
    </div>
  );
}

export function UseProjectValue({ name, skill, onDone }: { name: string; skill: string; onDone: () => void }): VNode {
  return (
    <Ask
      label={t("Use the project's")}
      title={t("Give {skill} the project's value of {name}?", { name, skill })}
      act={() => remove(withQuery(path`v1/secrets/${name}`, { skill, keep_grant: 'true' })).then(onDone)}
    >
      <p>{t('Its own value is deleted, which cannot be undone. It keeps its grant and any seal.')}</p>
    </Ask>
  );
}

function wordsOf(remark: Remark, name: string): string {
  switch (remark.kind) {
    case 'undeclared': {
      const guess = remark.nearest ? ` ${t('Did you mean {name}?', { name: remark.nearest })}` : '';
      return t('No skill declares {name}, so nothing uses it yet.', { name }) + guess;
    }
    case 'skill_value':
      return remark.source === 'store'
        ? t('{skill} has a value of its own, and goes on using that.', { skill: remark.skill })
        : t('{skill} goes on using {source}, until you remove that from skillyard.yaml.', {
            skill: remark.skill,
            source: remark.source,
          });
    case 'user_values':
      return t('Users who go on using a value of their own: {n}', { n: remark.users });
  }
}
