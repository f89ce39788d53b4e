import type { VNode } from 'preact';
import type { Statement } from '../../../../src/extensions/market/submission.js';
import { readNumber } from '../../read-number.js';
import { Card } from '../../ui/layout.js';
import { t } from '../../words.js';
import { Text } from './rules/controls.js';
import type { Patch } from './rules/list.js';
import { tidyNumber } from './rules/typed-values.js';
import type { Remark } from './rules/write-manifest.js';

export type TypedStatement = Record<'purpose' | 'owner' | 'goal', string>;

/** The form has no other place for the owner, which a package or YAML may name itself. */
export function StatementForm(props: {
  typed: TypedStatement;
  needsOwner: boolean;
  set: Patch<TypedStatement>;
}): VNode {
  const { typed, needsOwner, set } = props;
  const bind = (key: keyof TypedStatement) => ({
    place: key,
    value: typed[key],
    onValue: (value: string) => set({ [key]: value }),
  });
  return (
    <Card title={t('For the reviewer')}>
      <Text
        label={t('Purpose')}
        hint={t('Who needs it, and what for.')}
        area="short"
        maxLength={1000}
        required
        {...bind('purpose')}
      />
      <div class="fields">
        <Text
          label={t('Owner')}
          hint={needsOwner ? t('The team that answers for it.') : t("Left empty, it is the manifest's.")}
          maxLength={200}
          required={needsOwner}
          {...bind('owner')}
        />
        <Text
          label={t('Latency goal, in ms')}
          hint={t('The P95 that it should meet. Optional.')}
          tidy={tidyNumber}
          {...bind('goal')}
        />
      </div>
    </Card>
  );
}

export function readStatement(typed: TypedStatement, needsOwner: boolean): { statement: Statement; errors: Remark[] } {
  const statement: Statement = { purpose: typed.purpose.trim(), owner: typed.owner.trim() || undefined };
  const errors: Remark[] = [];
  const refuse = (place: string, message: string): void => void errors.push({ place, severity: 'error', message });
  if (!statement.purpose) refuse('purpose', t('Fill this in.'));
  if (needsOwner && !statement.owner) refuse('owner', t('Fill this in.'));
  try {
    if (typed.goal.trim()) statement.latency_goal_ms = readNumber(typed.goal, t('Latency goal'), { whole: true });
    if ((statement.latency_goal_ms ?? 1) < 1) refuse('goal', t('Write a number above 0.'));
  } catch (error) {
    refuse('goal', (error as Error).message);
  }
  return { statement, errors };
}
