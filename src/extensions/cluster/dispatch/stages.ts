import { poolOf } from '../../../catalog/worker-pool.js';
import { beginAttempt } from '../../../core/attempt.js';
import type { Call } from '../../../core/call.js';
import { SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';
import { deliveredBefore } from '../../../pipeline/delivered-before.js';
import { pause } from '../../../pipeline/pause.js';
import { chain, type Handler, type Stage } from '../../../pipeline/stage.js';
import { traceAttempt } from '../../../pipeline/stages/trace.js';
import { noWorker } from './failures.js';
import type { NodeContext } from './parts.js';
import type { Sender } from './sender.js';
import type { StoredCalls } from './stored-calls.js';

/** From when the call was made. By then every node has had time to fetch what the first one had. */
const CATALOG_WAIT_MS = 10_000;
const CATALOG_POLL_MS = 50;

export function awaitCatalog({ resolver, placement }: NodeContext): Stage {
  const isKnown = ({ caller, skillId, versionRange, received }: Call): boolean => {
    const skill = resolver.find(caller, versionRange === undefined ? skillId : `${skillId}@${versionRange}`);
    return skill !== undefined && (!received || placement.allows(skill));
  };
  return (next) => {
    const wait = async (call: Call): Promise<Json> => {
      const until = Math.min(call.startedAt, Date.now()) + CATALOG_WAIT_MS;
      while (Date.now() < until && !call.cancellation.reason && !isKnown(call))
        await pause(CATALOG_POLL_MS, call.cancellation).catch(() => {});
      return next(call);
    };
    return (call) => ((call.received || call.mode === 'job') && !isKnown(call) ? wait(call) : next(call));
  };
}

export function atOrigin(check: Stage): Stage {
  return (next) => {
    const checked = check(next);
    return checked === next ? next : (call) => (call.received ? next : checked)(call);
  };
}

export function dispatch(node: NodeContext, sender: Sender, stored: StoredCalls, skill: Skill): Stage {
  const { placement, registry, journal, tracing } = node;
  const { approval_required, fallback_skill_id, side_effect, emits } = skill.manifest;
  const send = chain([traceAttempt(skill, tracing)], (call) => sender.send(skill, call));
  return (next) => {
    const store = async (call: Call): Promise<Json> => {
      const output = await next(call);
      stored.announce({ id: call.id, skill: skill.id, priority: call.priority }, skill);
      return output;
    };
    const runHere = async (call: Call): Promise<Json> => {
      const start = performance.now();
      try {
        return await next(call);
      } finally {
        if (call.attempts > 0) placement.noteDuration(skill, performance.now() - start);
      }
    };
    // Events are effects too, and no later stage writes a row for them.
    const runUnderRow = async (call: Call): Promise<Json> => {
      if (!(await journal.claim(call, undefined))) throw deliveredBefore();
      return next(call);
    };
    const onlyEmits = emits.length > 0 && !side_effect;
    return (call) => {
      if (call.mode === 'queued') return store(call);
      if (call.received) return onlyEmits && call.idempotencyKey === undefined ? runUnderRow(call) : next(call);
      // A call that needs approval is only stored for now.
      if (call.mode === 'job' || approval_required) return next(call);
      if (placement.keeps(skill, call)) return runHere(call);
      // `confine` refuses it here, which lets the fallback answer at once.
      const unmanned =
        fallback_skill_id !== undefined && !placement.allows(skill) && registry.slotsOf(poolOf(skill)) === 0;
      return unmanned ? next(call) : send(call);
    };
  };
}

export function confine({ placement, registry }: NodeContext, skill: Skill): Stage {
  if (placement.allows(skill)) return (next) => next;
  return () => () => Promise.reject(noWorker(skill, registry.slotsOf(poolOf(skill)) > 0));
}

export function standIn(node: NodeContext, skill: Skill, guard: Stage): Stage {
  const elsewhere = guard(asNestedCall(node, skill));
  return (next) => (call) => (node.placement.hosts(skill) ? next : elsewhere)(call);
}

function asNestedCall({ executor }: NodeContext, { id, version, manifest }: Skill): Handler {
  return async (call) => {
    const { caller, input, priority, sessionId, cancellation, onProgress, onLog, readOnly, traceId, traceparent } =
      call;
    const { offered, onElicit } = call;
    await beginAttempt(call);
    const parents = [...(call.lineage?.chain ?? []), call.skillId];
    const lineage = {
      parentId: call.id,
      traceId,
      traceparent,
      chain: parents,
      eventHops: call.lineage?.eventHops ?? 0,
      approval: call.lineage?.approval,
    };
    const options = { priority, sessionId, cancellation, onProgress, onLog, readOnly, offered, onElicit };
    const request = { skill: `${id}@${version}`, input, caller, invokerSecrets: call.invokerSecrets, ...options };
    const result = await executor().call({ ...request, lineage: { ...lineage, standsIn: true } });
    call.attempts = result.attempts;
    if (result.ok) {
      call.degraded = result.degraded;
      return call.attempt.end({ ok: true, output: result.output, effectPossible: manifest.side_effect });
    }
    const { code, message, retryable, details } = result.error;
    const effectPossible = code === 'OUTCOME_UNKNOWN' || details.effect === 'possible';
    return call.attempt.end({
      ok: false,
      error: new SkillError(code, message, { retryable, details }),
      effectPossible,
    });
  };
}
