import { Renewal } from './oauth/renewal.js';
import { ProjectSecrets } from './project-secrets.js';
import { SecretProvider } from './secret-provider.js';
import type { SecretsDeps } from './secrets.js';
import { Store } from './store.js';
import { UserSecrets } from './user-secrets.js';
import { ValueRules } from './value.js';

export interface OpenSecrets {
  provider: SecretProvider;
  project: ProjectSecrets;
  user: UserSecrets;
  renewal: Renewal;
}

export function openSecrets(project: SecretsDeps): OpenSecrets {
  const store = new Store(project);
  const renewal = new Renewal(project, store);
  const deps = { ...project, store, renewal, rules: new ValueRules(project.settings) };
  return {
    provider: new SecretProvider(deps),
    project: new ProjectSecrets(deps),
    user: new UserSecrets(deps),
    renewal,
  };
}
