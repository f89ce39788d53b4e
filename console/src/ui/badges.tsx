import type { VNode } from 'preact';
import type { CallRecord } from '../../../src/core/call-record.js';
import type { SkillListing } from '../../../src/core/listing.js';
import type { Manifest } from '../../../src/core/manifest.js';
import { t } from '../words.js';
import { Badge, type Tone } from './layout.js';

export function statusNames(): Record<SkillListing['status'], string> {
  return {
    ready: t('Ready'),
    loading: t('Loading…'),
    broken: t('Broken'),
    disabled: t('Disabled'),
    deprecated: t('Deprecated'),
  };
}

export function callStatusNames(): Record<CallRecord['status'], string> {
  return { queued: t('Queued'), waiting: t('Waiting'), running: t('Running'), done: t('Done') };
}

export function kindName(kind: Manifest['kind']): string {
  const names: Record<string, string> = {
    code: t('Code'),
    http: 'HTTP',
    steps: t('Workflow'),
    rules: t('Rules'),
    instructions: t('Instructions'),
  };
  return names[kind] ?? kind;
}

export function SkillStatus({ status }: Pick<SkillListing, 'status'>): VNode {
  const tones = { ready: 'good', loading: 'plain', broken: 'bad', disabled: 'plain', deprecated: 'warn' } as const;
  return <Badge tone={tones[status]}>{statusNames()[status]}</Badge>;
}

export function Outcome({
  call,
}: {
  call: Pick<CallRecord, 'status' | 'verdict' | 'error_code' | 'cause_code' | 'degraded' | 'replayed' | 'settled'>;
}): VNode {
  if (call.status !== 'done') return <Badge tone="info">{callStatusNames()[call.status]}</Badge>;
  if (call.settled)
    return (
      <Badge tone="info">
        {call.settled.outcome === 'succeeded' ? t('Settled: took effect') : t('Settled: no effect')}
      </Badge>
    );
  if (call.error_code) return <Badge tone={failureTone(call)}>{call.error_code}</Badge>;
  if (call.degraded)
    return (
      <Badge tone="warn">
        {t('Degraded')}
        {call.cause_code && <span class="extra">: {call.cause_code}</span>}
      </Badge>
    );
  return <Badge tone="good">{call.replayed ? t('Replayed') : t('Succeeded')}</Badge>;
}

/** Red is for what counts against the skill. */
function failureTone({ verdict, error_code }: Pick<CallRecord, 'verdict' | 'error_code'>): Tone {
  return error_code === 'OUTCOME_UNKNOWN' || verdict === 'caller' || verdict === 'overload' ? 'warn' : 'bad';
}

export function healthTone(score: number): Tone {
  return score >= 90 ? 'good' : score >= 60 ? 'warn' : 'bad';
}

export function Score({ score }: { score: number | null | undefined }): VNode {
  if (score === null || score === undefined) return <span class="muted">–</span>;
  return (
    <span class={`score ${healthTone(score)}`}>
      <span class="meter">
        <span style={{ width: `${score}%` }} />
      </span>
      <b>{score}</b>
    </span>
  );
}
