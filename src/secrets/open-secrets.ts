import type { ProjectParts } from '../catalog/parts.js';
import { Renewal } from './oauth/renewal.js';
import { ProjectSecrets } from './project-secrets.js';
import { Supply } from './secret-provider.js';
import { Store } from './store.js';
import { UserSecrets } from './user-secrets.js';
import { ValueRules } from './value.js';

export interface OpenSecrets {
  supply: Supply;
  project: ProjectSecrets;
  user: UserSecrets;
  renewal: Renewal;
}

export function openSecrets(project: ProjectParts): OpenSecrets {
  const store = new Store(project);
  const renewal = new Renewal(project, store);
  const parts = { ...project, store, renewal, rules: new ValueRules(project.settings) };
  return { supply: new Supply(parts), project: new ProjectSecrets(parts), user: new UserSecrets(parts), renewal };
}
