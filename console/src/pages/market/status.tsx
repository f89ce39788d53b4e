import type { VNode } from 'preact';
import type { Status } from '../../../../src/extensions/market/submission.js';
import { Badge, type Tone } from '../../ui/layout.js';
import { type Phrase, t } from '../../words.js';

const LOOKS: Record<Status, [Phrase, Tone]> = {
  checking: ['Being tested', 'info'],
  failed: ['Tests failed', 'bad'],
  in_review: ['In review', 'warn'],
  releasing: ['Being released', 'info'],
  released: ['Released', 'good'],
  rejected: ['Rejected', 'bad'],
  withdrawn: ['Withdrawn', 'plain'],
};

export function statusName(status: Status): string {
  return t(LOOKS[status][0]);
}

export function SubmissionStatus({ status }: { status: Status }): VNode {
  return <Badge tone={LOOKS[status][1]}>{statusName(status)}</Badge>;
}
