import { outcomeOf, type Runner } from '../../core/attempt.js';
import type { RunnerContext } from '../kind.js';
import { toolOutput } from './tool-output.js';

export function createMcpRunner({ sandbox, files }: RunnerContext): Runner {
  return {
    run(skill, call) {
      // With no tool named, the answer is the server's list of tools.
      if (skill.manifest.mcp?.tool === undefined) return sandbox.run(skill, call);
      const output = sandbox.execute(skill, call).then((result) => toolOutput(result, files, call));
      return outcomeOf(skill, call, output);
    },
  };
}
