import { onTestFinished } from 'vitest';
import { operator } from '../../src/core/caller.js';
import { openRuntime } from '../../src/runtime/open-runtime.js';
import { makeProject } from './project.js';

export const OPERATOR = operator('library');

/** Opens a project as the doors see it, and closes it when the test ends. */
export async function openProject(dir, options = {}) {
  const logs = [];
  const runtime = await openRuntime({ dir, log: (entry) => logs.push(entry), longLived: true, ...options });
  onTestFinished(() => runtime.close());
  const call = (skill, input = {}, more = {}) => runtime.call({ skill, input, caller: OPERATOR, ...more });
  return { runtime, call, dir, logs };
}

export function startProject(...fileSets) {
  return openProject(makeProject(...fileSets));
}
