import { hash } from 'node:crypto';

type Source = 'OpenAPI' | 'an MCP server';

/** The file carries its own digest, so an edit can be detected in every clone of the project. */
export function seal(source: Source, text: string): string {
  const digest = hash('sha256', text).slice(0, 16);
  return `# Imported from ${source}. A new import leaves an edited file alone. Digest: ${digest}\n${text}`;
}

export function isUnedited(source: Source, sealed: string): boolean {
  return sealed === seal(source, sealed.slice(sealed.indexOf('\n') + 1));
}
