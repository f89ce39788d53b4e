import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ReleaseEffects } from '../../../../src/catalog/releases/release-commands.js';
import { path, post } from '../../api.js';
import { useHoldConfirm } from '../../ui/controls.js';
import { Notes } from '../../ui/notes.js';
import { Failure, Loading } from '../../ui/states.js';
import { t } from '../../words.js';

/** Any share short of all the calls meets the same checks. */
const TRIALS = { promote: {}, rollout: { percent: 1, allow_major: true } };

/** What a dry run says of the change that the admin is about to confirm. */
export function Effects({ skill, verb }: { skill: string; verb: keyof typeof TRIALS }): VNode {
  const [outcome, setOutcome] = useState<ReleaseEffects & { error?: Error }>();
  useEffect(() => {
    post<ReleaseEffects>(path`v1/skills/${skill}/${verb}`, { ...TRIALS[verb], dry_run: true }).then(
      setOutcome,
      (error: Error) => setOutcome({ error }),
    );
  }, [skill, verb]);
  useHoldConfirm(!outcome);
  if (!outcome) return <Loading />;
  return (
    <>
      <Failure error={outcome.error} />
      <Notes tone="warn" title={t('It is not set up')} notes={outcome.warnings} />
      <EndsRollout rollout={outcome.ends_rollout} />
    </>
  );
}

export function EndsRollout({ rollout }: { rollout: ReleaseEffects['ends_rollout'] }): VNode | null {
  if (!rollout) return null;
  return <p class="notice warn">{t('This ends the canary of {version}, which has {percent}% of calls.', rollout)}</p>;
}
