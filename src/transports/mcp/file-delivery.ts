import type { ContentBlock } from '@modelcontextprotocol/server';
import { messageOf } from '../../core/errors.js';
import type { FileInfo } from '../../core/file-ref.js';
import { createLinks, LINK_TERMS } from './link-tool.js';
import type { Scope } from './scope.js';

/** Brings returned files within the user's reach, and tells the model where. Never rejects, since the call has succeeded. */
export async function deliverFiles(scope: Scope, files: FileInfo[]): Promise<ContentBlock[]> {
  const { runtime, caller, folder, origin } = scope;
  const lines: string[] = [];
  if (folder) {
    for (const file of files) {
      lines.push(
        await folder.save(runtime.files, caller, file).then(
          (path) => `${file.ref} is saved as ${path}`,
          (error: unknown) => `${file.ref} could not be saved in ${folder.path}: ${messageOf(error)}`,
        ),
      );
    }
  } else if (origin && files.length > 0) {
    try {
      const urls = await createLinks(
        scope,
        'download',
        files.map(({ ref }) => ({ caller, ref })),
      );
      lines.push(`Each of these download links ${LINK_TERMS}.`);
      lines.push(...files.map(({ name }, at) => `${JSON.stringify(name)}: ${urls[at]}`));
    } catch (error) {
      lines.push(`No download link could be made: ${messageOf(error)}`);
    }
  }
  return lines.length > 0 ? [{ type: 'text', text: lines.join('\n') }] : [];
}
