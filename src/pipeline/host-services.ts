import type { Access } from '../auth/access.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { Call, CallRequest } from '../core/call.js';
import { SkillError } from '../core/errors.js';
import type { CallResult } from '../core/result.js';
import type { Skill } from '../core/skill.js';
import { parseRef, semver } from '../core/skill-ref.js';
import { scopeBelow } from './approval-scope.js';
import type { EventOutbox } from './job-hooks.js';
import type { Journal } from './journal/journal.js';
import type { HostServices } from './runner-services.js';

export interface HostServiceOptions {
  resolver: SkillResolver;
  access: Access;
  outbox: EventOutbox;
  journal: Journal;
  /** `refusal` is recorded and answered in place of running it. */
  call: (request: CallRequest, refusal?: SkillError) => Promise<CallResult>;
}

/** What running skills may ask of the host. Each holds a skill to what its manifest declares. */
export function createHostServices({
  resolver,
  access,
  outbox,
  journal,
  call: send,
}: HostServiceOptions): HostServices {
  return {
    async invoke(call, from, { skill, input, cancellation, idempotencyKey, step, refusal }) {
      const declared = declaredAs(from, skill);
      const request: CallRequest = {
        skill: declared ?? skill,
        input,
        caller: call.caller,
        idempotencyKey,
        priority: call.priority,
        sessionId: call.sessionId,
        cancellation,
        onLog: call.onLog,
        onElicit: call.onElicit,
        invokerSecrets: call.attempt.secrets
          ? [...(call.invokerSecrets ?? []), call.attempt.secrets]
          : call.invokerSecrets,
        // The catalog refuses a false claim, but another version of the dependency may have become current since.
        readOnly:
          call.readOnly || (!from.manifest.side_effect && (from.traits.callerCode ?? claimsTooLittle(call, declared))),
        lineage: {
          parentId: call.id,
          traceId: call.traceId,
          traceparent: call.traceparent,
          step,
          chain: [...(call.lineage?.chain ?? []), from.id],
          eventHops: call.lineage?.eventHops ?? 0,
          // What a caller's code will call is not known when a person approves that code.
          approval: from.traits.callerCode ? undefined : scopeBelow(call),
        },
      };
      const result = await send(request, refusal ?? (declared ? undefined : undeclared(from, skill)));
      if (!result.ok) call.attempt.dependencyFailed = true;
      return result;
    },
    resolve: (call, dependency) => resolver.resolve(call.caller, parseRef(dependency), call.sessionId),
    makeResumable: (call) => journal.makeResumable(call, { started: true }),
    emit: (call, from, event, data) => outbox.stage(call, from, event, data),
    token: (call, from, audience) => access.signToken(call, from, audience),
  };

  function claimsTooLittle({ caller }: Call, dependency: string | undefined): boolean {
    return dependency !== undefined && resolver.find(caller, dependency)?.manifest.side_effect === true;
  }
}

/** The name to call, if the manifest declares it. */
function declaredAs({ manifest }: Skill, name: string): string | undefined {
  if (manifest.dependencies.includes(name)) return name;
  const { id, range } = parseRef(name);
  const declared = manifest.dependencies.filter((dependency) => parseRef(dependency).id === id);
  if (range === undefined) return declared[0];
  const fits = (dependency: string): boolean => {
    const wanted = parseRef(dependency).range;
    return wanted === undefined || semver().satisfies(range, wanted);
  };
  return declared.some(fits) ? name : undefined;
}

function undeclared({ id }: Skill, name: string): SkillError {
  const quoted = JSON.stringify(name.slice(0, 100));
  return new SkillError('FORBIDDEN', `"${id}" may not invoke ${quoted}. Add it to "dependencies" in its skill.yaml.`, {
    details: { fault: 'skill' },
  });
}
