import type { VNode } from 'preact';
import type { EditableTable } from '../../../../../src/extensions/market/editable-table.js';
import type { MarketRights } from '../../../../../src/extensions/market/submission.js';
import { link } from '../../../place.js';
import { useGet } from '../../../requests.js';
import { useViewer } from '../../../viewer.js';
import { t } from '../../../words.js';

/** For a skill or a submission. It shows nothing for another kind of skill, or to someone who may not submit. */
export function EditRules({
  kind,
  from,
}: {
  kind?: string;
  from: { skill: string } | { submission: string };
}): VNode | null {
  const { anonymous } = useViewer();
  const rights = useGet<MarketRights>(kind === 'rules' && !anonymous ? 'v1/market' : undefined);
  if (!rights.data?.may_submit) return null;
  return (
    <a class="button" href={link(['market', 'submit'], from)}>
      {t('Edit the rules')}
    </a>
  );
}

/** Says what the next version will lack. */
export function Losses({ table, asForm }: { table: EditableTable; asForm: boolean }): VNode {
  const files = table.other_files.join(', ');
  return (
    <>
      {asForm && table.has_comments && (
        <p class="notice warn">
          {t('Its skill.yaml has comments, which the form drops. To keep them, edit it under YAML.')}
        </p>
      )}
      {!table.manifest && (
        <p class="notice">{t('The form would change how some of its values are read, so it opens as YAML.')}</p>
      )}
      {files && (
        <p class="notice warn">{t('The new version will lack {files}. To keep them, upload a package.', { files })}</p>
      )}
    </>
  );
}
