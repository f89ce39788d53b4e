import type { ProjectParts } from '../../../catalog/parts.js';
import type { Outcome, Runner } from '../../../core/attempt.js';
import type { Call } from '../../../core/call.js';
import type { HostServices } from '../../../core/services.js';
import type { Skill } from '../../../core/skill.js';
import type { WorkflowRuns } from './workflow-runs.js';

/** Runs the skills whose manifest has `steps`. All behind it is loaded with the first of them. */
export function createStepsRunner(parts: ProjectParts, services: HostServices): Runner {
  let runs: WorkflowRuns | undefined;
  const loadAndRun = async (skill: Skill, call: Call): Promise<Outcome> => {
    const loaded = await import('./workflow-runs.js');
    return (runs ??= new loaded.WorkflowRuns(parts, services)).run(skill, call);
  };
  return { run: (skill, call) => (runs ? runs.run(skill, call) : loadAndRun(skill, call)) };
}
