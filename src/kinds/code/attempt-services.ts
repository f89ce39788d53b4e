import type { Call } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import type { Files } from '../../files/files.js';
import type { HostServices } from '../../pipeline/runner-services.js';
import type { Fields } from '../../sandbox/channel/channel.js';
import type { AttemptServices } from '../../sandbox/process/attempt.js';
import { FileStreams } from './file-streams.js';
import { NestedCalls } from './nested-calls.js';

/** Serves `invoke`, `emit`, `token` and `files` for one attempt. */
export function createAttemptServices(services: HostServices, files: Files, skill: Skill, call: Call): AttemptServices {
  const nested = new NestedCalls(services, skill, call);
  let opened: FileStreams | undefined;
  const streams = (): FileStreams => (opened ??= new FileStreams(files, call.caller));
  const labelOf = (params: Fields, name: string): string | undefined =>
    params[name] === undefined ? undefined : (call.attempt.secrets?.mask(textOf(params, name)) ?? textOf(params, name));
  return {
    get waiting() {
      return nested.waiting;
    },
    async serve(method, params) {
      switch (method) {
        case 'invoke':
          return nested.invoke(textOf(params, 'skill'), params.input);
        case 'emit':
          services.emit(call, skill, textOf(params, 'event'), textOf(params, 'data'));
          return null;
        case 'token':
          return services.token(call, skill, textOf(params, 'audience'));
        case 'file.describe':
          return { ...(await files.describe(call.caller, textOf(params, 'ref'))) };
        case 'file.open':
          return streams().open(textOf(params, 'ref'));
        case 'file.read':
          return streams().read(params.stream);
        case 'file.create':
          return streams().create(textOf(params, 'ref'), {
            name: labelOf(params, 'name'),
            type: labelOf(params, 'type'),
          });
        case 'file.write':
          return streams().write(params.stream, textOf(params, 'data'));
        case 'file.finish':
          return streams().finish(params.stream);
        case 'file.close':
          return streams().close(params.stream);
        default:
          throw new TypeError('The host knows no such request.');
      }
    },
    judge: (failure, thrown) => nested.judge(failure, thrown),
    stop: (timedOut) => nested.cancel(timedOut ? 'timeout' : 'cancelled'),
    end(succeeded) {
      nested.cancel();
      opened?.end(succeeded);
    },
  };
}

function textOf(params: Fields, name: string): string {
  const value = params[name];
  if (typeof value === 'string') return value;
  throw new SkillError('INVALID_INPUT', `The ${name} must be a string, not ${typeof value}.`);
}
