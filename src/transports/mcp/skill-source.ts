import { isUtf8 } from 'node:buffer';
import { unescape as percentDecode } from 'node:querystring';
import type { Resource } from '@modelcontextprotocol/server';
import { DIRECTORY_MIME_TYPE, type Skill, type SkillSource } from '@modelcontextprotocol/server/ext/skills';
import type { SkillDocument } from '../../kinds/instructions/documents.js';
import { MANUAL } from '../../core/layout.js';
import { CURSOR_PREFIX, lastSeen } from './list-tools.js';
import { pageOf } from './reply-size.js';
import type { Scope } from './scope.js';

const SCHEME = 'skill://';
const PAGE_SIZE = 200;

/** The SKILL.md folders that the caller may see, for the Skills extension. */
export function createSkillSource({ runtime, caller, tags }: Scope): SkillSource {
  /** `path` is empty for the skill's own folder. */
  async function locate(uri: string): Promise<{ document: SkillDocument; path: string } | undefined> {
    const wanted = `${percentDecode(uri).replace(/\/$/, '')}/`;
    const document = await runtime.documents.get(caller, wanted.slice(SCHEME.length).split('/', 1)[0] ?? '');
    if (!document) return undefined;
    const root = `${rootOf(document)}/`;
    return wanted.startsWith(root) ? { document, path: wanted.slice(root.length, -1) } : undefined;
  }

  return {
    async list({ cursor }) {
      const rest = await runtime.documents.list(caller, { tags, after: lastSeen(cursor), limit: PAGE_SIZE + 1 });
      const page = pageOf(rest.slice(0, PAGE_SIZE).map(entryOf));
      return {
        skills: page,
        ...(rest.length > page.length && { nextCursor: CURSOR_PREFIX + rest[page.length - 1]?.id }),
      };
    },
    async get(uri) {
      const found = await locate(uri);
      return found?.path === MANUAL ? entryOf(found.document) : undefined;
    },
    async read(uri) {
      const found = await locate(uri);
      if (!found?.document.files.some(({ path }) => path === found.path)) return undefined;
      const bytes = await runtime.documents.read(caller, found.document.id, found.path);
      if (!isUtf8(bytes)) return { bytes, mimeType: 'application/octet-stream' };
      // A Buffer keeps a byte-order mark, which the digest covers.
      return {
        text: Buffer.from(bytes).toString(),
        mimeType: found.path.endsWith('.md') ? 'text/markdown' : 'text/plain',
      };
    },
    async readDirectory(uri) {
      const found = await locate(uri);
      const resources = found ? childrenOf(found.document, found.path) : [];
      return resources.length > 0 ? { resources } : undefined;
    },
    async listResources() {
      return (await runtime.documents.list(caller, { tags, limit: PAGE_SIZE })).map((document) => {
        const { uri, frontmatter } = entryOf(document);
        return { uri, name: frontmatter.name, description: frontmatter.description, mimeType: 'text/markdown' };
      });
    },
  };
}

/** The extension wants a folder named as its SKILL.md says, which need not be the skill's id. */
function rootOf({ id, frontmatter }: SkillDocument): string {
  const { name } = frontmatter;
  return name === id || typeof name !== 'string' ? SCHEME + id : `${SCHEME}${id}/${name}`;
}

function uriOf(document: SkillDocument, path: string): string {
  return `${rootOf(document)}/${path.split('/').map(encodeURIComponent).join('/')}`;
}

function entryOf(document: SkillDocument): Skill {
  return {
    uri: uriOf(document, MANUAL),
    frontmatter: document.frontmatter as Skill['frontmatter'],
    resources: document.files.map(({ path, size, digest }) => ({ uri: uriOf(document, path), size, digest })),
  };
}

function childrenOf(document: SkillDocument, folder: string): Resource[] {
  const prefix = folder && `${folder}/`;
  const children = new Map<string, Resource>();
  for (const { path, size } of document.files) {
    if (!path.startsWith(prefix)) continue;
    const [name = '', deeper] = path.slice(prefix.length).split('/');
    const about = deeper === undefined ? { size } : { mimeType: DIRECTORY_MIME_TYPE };
    children.set(name, { uri: uriOf(document, prefix + name), name, ...about });
  }
  return [...children.values()];
}
