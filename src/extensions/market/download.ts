import { maxArchiveBytes, readPackage } from '../../authoring/packages/archive.js';
import type { SizeLimits } from '../../authoring/packages/contents.js';
import type { Fetched, Registry, RegistrySource } from '../../authoring/packages/sources.js';
import { SkillError } from '../../core/errors.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { MarketClient, marketUrl, URL_VARIABLE } from './client.js';
import type { Offer } from './submission.js';

export const registry: Registry = { download: downloadRelease, downloadLocked };

/** The package that was approved as `ref`, which is an id or `id@range`. */
async function downloadRelease(url: string, ref: string, limits: SizeLimits): Promise<Fetched> {
  const client = new MarketClient(url);
  const { id: skill } = parseRef(ref);
  const { version, digest } = await client.json<Offer>(`/releases/${encodeURIComponent(ref)}`);
  const path = `/releases/${encodeURIComponent(`${skill}@${version}`)}/package`;
  const read =
    semver().valid(version) && (await readPackage(await client.bytes(path, maxArchiveBytes(limits)), limits));
  if (read && read.digest === digest) return { ...read, source: { type: 'market', url: client.url, skill, version } };
  throw new SkillError(
    'INVALID_INPUT',
    `${client.url} sent other files than those that were approved as ${ref}. Tell its operator.`,
  );
}

/** Anyone who can edit a lockfile could name a server of their own, so the token goes only where the person points it. */
async function downloadLocked({ url, skill, version }: RegistrySource, limits: SizeLimits): Promise<Fetched> {
  const trusted = process.env[URL_VARIABLE];
  if (trusted && marketUrl(trusted) === marketUrl(url)) return downloadRelease(url, `${skill}@${version}`, limits);
  throw new SkillError(
    'FORBIDDEN',
    `It comes from ${marketUrl(url)}. If you trust that server with your token, set ${URL_VARIABLE} to it.`,
  );
}
