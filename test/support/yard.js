import { onTestFinished } from 'vitest';
import { createYard } from '../../dist/index.js';
import { makeProject } from './project.js';

/** Opens a project, and closes it when the test ends. `logs` fills with its log entries. */
export async function openYard(dir) {
  const logs = [];
  const yard = await createYard({ dir, log: (entry) => logs.push(entry) });
  onTestFinished(() => yard.close());
  return { yard, dir, logs };
}

/** Makes a project of these files and opens it. */
export function startYard(...fileSets) {
  return openYard(makeProject(...fileSets));
}
