import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { VaultSettings } from '../../config/settings/sections/secrets.js';
import { isObject } from '../../core/json.js';
import { requestJson } from '../request.js';

const MEANINGS: Record<number, string> = {
  403: 'the token is wrong, has expired or may not read this path',
  404: 'the KV v2 mount has nothing at this path',
  503: 'it is sealed or not ready',
};

/** The fields of the newest version at a path of a KV v2 mount. */
export async function readVault(path: string, vault: VaultSettings, dir: string): Promise<Record<string, unknown>> {
  const { address, mount, namespace, token_file } = vault;
  const token = vault.token ?? (await readFile(resolve(dir, token_file as string), 'utf8')).trim();
  const segments = `v1/${mount}/data/${path}`.split('/').filter(Boolean).map(encodeURIComponent);
  const { status, body } = await requestJson([address.replace(/\/$/, ''), ...segments].join('/'), {
    headers: { 'x-vault-token': token, ...(namespace && { 'x-vault-namespace': namespace }) },
  });
  const fields = isObject(body.data) && body.data.data;
  if (status === 200 && isObject(fields)) return fields;
  throw new Error(`Vault answered ${status}: ${MEANINGS[status] ?? 'that is not the answer of a KV v2 mount'}.`);
}
