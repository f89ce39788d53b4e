import { checkHostPattern } from '../../config/host-pattern.js';
import type { Wanted } from './wanted.js';

const PORTS: Record<string, number> = {
  http: 80,
  ws: 80,
  https: 443,
  wss: 443,
  postgres: 5432,
  postgresql: 5432,
  mysql: 3306,
  redis: 6379,
  mongodb: 27_017,
};
const ADDRESS =
  /\b([a-z]+)(?:\+\w+)?:\/\/(?:[^\s/:]*:(?!\d+[/?])\S*@|[^\s/]*@)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?(?![^\s/?#,;"'])/gi;

/** The hosts that a server's arguments and variables name. */
export function hostsNamedBy({ args, env, allowed }: Wanted): string[] {
  const variables = Object.entries(env).filter(([name]) => !/proxy$/i.test(name));
  const inUrls = [...args, ...variables.map(([, value]) => value)].flatMap(hostsIn);
  const named = variables.flatMap(([name, host]) => {
    const [, stem] = /^(.+)HOST(?:NAME)?$/.exec(name) ?? [];
    const port = env[`${stem}PORT`];
    return stem === undefined ? [] : [port ? `${host}:${port}` : host];
  });
  return [...new Set([...inUrls, ...named, ...(allowed?.hosts ?? [])].flatMap(asPattern))];
}

/** With a port where one is known, except that a public name on the web's own port goes without. */
export function hostsIn(text: string): string[] {
  return Array.from(text.matchAll(ADDRESS)).flatMap(([, scheme = '', host = '', given]) => {
    const port = given ?? PORTS[scheme.toLowerCase()];
    return asPattern(port === undefined || (port === 443 && /\.[a-z]+$/i.test(host)) ? host : `${host}:${port}`);
  });
}

function asPattern(text: string): string[] {
  const checked = checkHostPattern(text);
  return 'pattern' in checked && !checked.pattern.startsWith('0.0.0.0') ? [checked.pattern] : [];
}
