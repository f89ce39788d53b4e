import type { Call } from '../../skill/call.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill } from '../../skill/skill.js';
import { WaitQueue } from '../../skill/wait-queue.js';
import type { Handler, Stage } from '../stage.js';

/** Starts the attempt's clock for waiting, here and in the pool, and holds the skill to `max_concurrent`. */
export function admit({ id, manifest }: Skill, settings: () => Settings): Stage {
  const { max_concurrent, queue_timeout_ms } = manifest.limits;
  const queue = new WaitQueue<void>(id);
  let running = 0;

  const inTurn = async (call: Call, next: Handler, limit: number): ReturnType<Handler> => {
    if (running < limit) running++;
    else await queue.wait(call, settings().limits.queue);
    try {
      return await next(call);
    } finally {
      if (!queue.grant()) running--;
    }
  };

  return (next) => (call) => {
    call.waitUntil = performance.now() + queue_timeout_ms;
    return max_concurrent === undefined ? next(call) : inTurn(call, next, max_concurrent);
  };
}
