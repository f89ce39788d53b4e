import { groupBy } from '../../core/maps.js';
import type { Skill } from '../../core/skill.js';
import type { OpenSecretsDeps } from '../lookup.js';
import { ruleOf } from '../value.js';

/** A secret that a user can get from an OAuth provider. */
export interface Account {
  name: string;
  /** The host where the user signs in. */
  provider: string;
  scopes: string[];
  /** The ids of the user's skills that declare it. */
  skills: string[];
  /** `ended`: its token has expired and cannot be renewed, or cannot be read. */
  state: 'connected' | 'ended' | 'not_connected';
  connected_at?: string;
  /** It is not connected, but the user's own value or the project's stands in for it. */
  has_value?: true;
}

/** The accounts that `skills` ask for. It asks no provider, so a connection counts as good until a renewal is refused. */
export async function accountsOf(deps: OpenSecretsDeps, owner: string, skills: Skill[]): Promise<Account[]> {
  const { store, renewal, settings } = deps;
  const uses = skills.flatMap(({ id, manifest }) => manifest.required_secrets.map((name) => ({ id, name })));
  const accounts: Account[] = [];
  for (const [name, askers] of groupBy(uses, (use) => use.name)) {
    const { oauth, from } = ruleOf(settings(), name);
    if (!oauth) continue;
    const [row] = await store.candidates({ owner, session: '', skill: '' }, [name]);
    const connection = row?.kind === 'oauth' && row.owner === owner ? row : undefined;
    accounts.push({
      name,
      provider: new URL(oauth.authorize_url).host,
      scopes: oauth.scopes,
      skills: [...new Set(askers.map(({ id }) => id))],
      state: connection ? (renewal.hasEnded(connection) ? 'ended' : 'connected') : 'not_connected',
      ...(connection && { connected_at: new Date(connection.updated_at).toISOString() }),
      ...(!connection && (row ? !row.owner || row.owner === owner : from) && { has_value: true }),
    });
  }
  return accounts.sort((a, b) => a.name.localeCompare(b.name));
}
