import { execFile } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';

// Chromium's own sandbox cannot start inside Skillyard's, which confines it instead.
const FLAGS = ['--headless', '--no-sandbox', '--no-zygote', '--disable-dev-shm-usage', '--no-pdf-header-footer'];

export default async function execute({ html }, { folders, files, signal }) {
  const work = await mkdtemp(join(folders.scratch, 'print-'));
  const [page, printed] = [join(work, 'page.html'), join(work, 'page.pdf')];
  try {
    // The byte order mark makes Chromium read the page as UTF-8.
    await writeFile(page, `\uFEFF${html}`);
    const args = [...FLAGS, `--user-data-dir=${join(work, 'profile')}`, `--print-to-pdf=${printed}`, page];
    await promisify(execFile)('chromium', args, { signal });
    const pdf = files.create({ name: 'page.pdf', type: 'application/pdf' });
    await pipeline(createReadStream(printed), pdf);
    return { pdf: pdf.ref };
  } finally {
    await rm(work, { recursive: true, force: true, maxRetries: 3 });
  }
}
