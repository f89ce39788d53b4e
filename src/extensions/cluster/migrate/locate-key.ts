import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ProjectKey } from '../../../auth/project-key.js';
import { SkillError } from '../../../core/errors.js';
import { type Sealed, Store } from '../../../secrets/store.js';
import type { Source } from './source.js';

/** Where the key is that every node needs. `none` for a project that has never used one. */
export type KeyPlace = 'environment' | 'file' | 'none';

/** Refuses to go on with a key that would leave the cluster unable to open what the project has sealed. */
export function locateKey(source: Source, stateDir: string): KeyPlace {
  const file = join(stateDir, 'key');
  const place = process.env.SKILLYARD_KEY ? 'environment' : existsSync(file) ? 'file' : 'none';
  const key = new ProjectKey(stateDir);
  const secrets = source.read<Sealed>('SELECT sealed FROM secrets');
  const store = new Store({ key } as ConstructorParameters<typeof Store>[0]);
  const fits =
    secrets.length > 0
      ? place !== 'none' && secrets.some((row) => store.hasKeyOf(row))
      : !existsSync(file) || key.derive('').equals(new ProjectKey(stateDir, { fromEnvironment: false }).derive(''));
  if (fits) return place;
  const fix =
    place === 'environment' && existsSync(file)
      ? `Set it to the content of ${file}, or remove that file if the server never used it`
      : 'Set it to the key that the server ran with';
  const state = place === 'environment' ? "is not this project's key" : "is not set, and the project's secrets need it";
  throw new SkillError('INVALID_INPUT', `SKILLYARD_KEY ${state}. Nothing was copied. ${fix}.`);
}
