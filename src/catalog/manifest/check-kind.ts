import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import type { Traits } from '../../core/traits.js';
import { idleKeys } from './idle-keys.js';
import type { KindContext, ManifestKind, YamlForm } from './manifest-kind.js';

type YamlKind = ManifestKind & { yaml: YamlForm };

/** Finds the kind that a manifest declares, and gives the keys that depend on it. */
export async function checkKind(
  kinds: readonly ManifestKind[],
  manifest: Manifest,
  written: JsonObject,
  context: KindContext,
): Promise<Partial<Manifest>> {
  const { findings } = context;
  const known = kinds.filter((each): each is YamlKind => each.yaml !== undefined);
  const [declared, rival] = known.filter(({ yaml }) => yaml.key in written).sort((a, b) => (a.name < b.name ? 1 : -1));
  const kind = declared ?? (known.find((each) => each.yaml.isDefault) as YamlKind);
  const { name, listedAs, traits, yaml } = kind;
  if (rival) {
    const message = `A skill has "${yaml.key}" or "${rival.yaml.key}", not both.`;
    findings.push({ path: [rival.yaml.key], message, fix: 'Remove one.' });
  }
  for (const other of known.map((each) => each.yaml).filter((each) => each !== yaml)) {
    for (const [key, fix] of Object.entries(other.otherKeys ?? {})) {
      if (key in written)
        findings.push({ path: [key], message: `"${key}" belongs to a skill with "${other.key}".`, fix });
    }
  }
  const unused = unusedKeys(traits, manifest.network_policy);
  findings.push(...idleKeys(ignoredKeys(kind), written, yaml.key));
  return { ...unused, kind: listedAs ?? name, ...(await yaml.check(manifest, written, context)) };
}

/** The common keys that get a warning in a skill of this kind. */
export function ignoredKeys({ traits, yaml }: ManifestKind): string[] {
  return [...Object.keys(unusedKeys(traits, { allowed_hosts: [], timeout_ms: 0 })), ...(yaml?.ignores ?? [])];
}

/** The keys that need a trait which the kind lacks, each with the value that grants nothing. */
function unusedKeys(traits: Traits, network_policy: Manifest['network_policy']): Partial<Manifest> {
  return {
    ...(!traits.ownCode && { dependencies: [], emits: [], cache: 'caller' }),
    ...(!traits.takesSecrets && { required_secrets: [] }),
    ...(!traits.sandboxed &&
      !traits.runsCommands && { filesystem: { scratch: false }, isolation: undefined, programs: undefined }),
    ...(!traits.sandboxed && { install_scripts: undefined }),
    ...(!traits.usesNetwork && { network_policy: { ...network_policy, allowed_hosts: [] } }),
  };
}
