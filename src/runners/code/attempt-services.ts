import type { Files } from '../../access/files/files.js';
import type { Fields } from '../../sandbox/channel/channel.js';
import type { AttemptServices } from '../../sandbox/process/attempt.js';
import type { Call } from '../../skill/call.js';
import { SkillError } from '../../skill/errors.js';
import type { HostServices } from '../../skill/services.js';
import type { Skill } from '../../skill/skill.js';
import { NestedCalls } from './nested-calls.js';

/** Serves `invoke`, `emit`, `token` and `files` for one attempt. */
export function createAttemptServices(
  services: HostServices,
  _files: Files,
  skill: Skill,
  call: Call,
): AttemptServices {
  const nested = new NestedCalls(services, skill, call);
  return {
    get waiting() {
      return nested.waiting;
    },
    async serve(method, params) {
      if (method === 'invoke') return nested.invoke(textOf(params, 'skill'), params.input);
      if (method === 'token') return services.token(call, skill, textOf(params, 'audience'));
      if (method !== 'emit') throw new TypeError('The host knows no such request.');
      services.emit(call, skill, textOf(params, 'event'), textOf(params, 'data'));
      return null;
    },
    judge: (failure, thrown) => nested.judge(failure, thrown),
    stop: () => nested.cancel(),
    end() {
      nested.cancel();
    },
  };
}

function textOf(params: Fields, name: string): string {
  const value = params[name];
  if (typeof value === 'string') return value;
  throw new SkillError('INVALID_INPUT', `Name the ${name} with a string, not with ${typeof value}.`);
}
