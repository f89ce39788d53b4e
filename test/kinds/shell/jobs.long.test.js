import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, makeProject } from '../../support/project.js';
import { hasPrograms, manualSkill, shellSkill } from './fixtures.js';

const hasRegistries = hasPrograms && process.env.SKILLYARD_TEST_REGISTRIES === '1';
const installed = (...names) => names.every((name) => spawnSync('which', [name]).status === 0);
const TEN_MINUTES = 600_000;

const steps = (command) => `Run this:\n\n\`\`\`sh\n${command}\n\`\`\``;
const SKILLS = {
  ...manualSkill('fill-form', steps('python scripts/fill.py form.pdf filled.pdf name=Ada'), {
    'scripts/fill.py': `import sys
from pypdf import PdfWriter
writer = PdfWriter(clone_from=sys.argv[1])
writer.update_page_form_field_values(writer.pages[0], dict(pair.split("=") for pair in sys.argv[3:]))
writer.write(sys.argv[2])`,
  }),
  ...manualSkill('chart', steps('python scripts/chart.py sales.xlsx 3 5 8'), {
    'requirements.txt': 'xlsxwriter\n',
    'scripts/chart.py': `import sys, xlsxwriter
with xlsxwriter.Workbook(sys.argv[1]) as book:
    sheet = book.add_worksheet()
    sheet.write_column(0, 0, [int(value) for value in sys.argv[2:]])
    chart = book.add_chart({"type": "column"})
    chart.add_series({"values": "=Sheet1!$A$1:$A$3"})
    sheet.insert_chart("C1", chart)`,
  }),
  ...manualSkill('blink', steps('node scripts/blink.mjs blink.gif'), {
    'assets/colours.json': '[16711680, 255]',
    'scripts/blink.mjs': `import { readFileSync, writeFileSync } from 'node:fs';
import { GifWriter } from 'omggif';
const bytes = Buffer.alloc(4096);
const gif = new GifWriter(bytes, 8, 8, { loop: 0, palette: JSON.parse(readFileSync('assets/colours.json')) });
for (const colour of [0, 1]) gif.addFrame(0, 0, 8, 8, Array(64).fill(colour), { delay: 50 });
writeFileSync(process.argv[2], bytes.subarray(0, gif.end()));`,
  }),
};
const CONVERT = manualSkill('to-pdf', steps('bash scripts/convert.sh letter.rtf'), {
  'scripts/convert.sh': 'soffice --headless --convert-to pdf "$1"',
});

/** A client with no shell of its own. `follow` does what a model would: it reads a skill, and runs what the text says. */
async function openClient(dir) {
  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close());
  // The client passes on few variables by itself, and downloads need the machine's proxy and certificates.
  const { SKILLYARD_TEST_CA_CERTS: certificates } = process.env;
  const env = { ...process.env, ...(certificates && { NODE_EXTRA_CA_CERTS: certificates }) };
  const args = [CLI, 'mcp', '--dir', dir];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: 'ignore' }));
  const call = (name, input) => client.callTool({ name, arguments: input }, { timeout: TEN_MINUTES });
  const follow = async (id, files = {}) => {
    const { text, how_to_run: advice } = (await call(id, {})).structuredContent;
    const [, shell, skill] = /call "(.+?)" with \{"skill": "(.+?)"/.exec(advice);
    const uris = Object.entries(files).map(
      ([name, bytes]) => `data:application/octet-stream;name=${name};base64,${Buffer.from(bytes).toString('base64')}`,
    );
    const result = await call(shell, { skill, command: /```sh\n(.*)\n/.exec(text)[1], files: uris });
    // A result with an image has no structured content.
    const output = result.structuredContent ?? result._meta['skillyard/output'];
    expect(output, JSON.stringify(result.content)).toMatchObject({ exit_code: 0, files: [{}] });
    const [{ path, ref }] = output.files;
    const { contents } = await client.readResource({ uri: ref });
    return { path, bytes: Buffer.from(contents[0].blob, 'base64'), content: result.content };
  };
  return { call, follow };
}

function formWithField(name) {
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [4 0 R] /DA (/Helv 12 Tf 0 g) /DR << /Font << /Helv 5 0 R >> >> >> >>',
    '<< /Type /Pages /Kids [3 0 R] /Count 1 >>',
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Annots [4 0 R] >>',
    `<< /Type /Annot /Subtype /Widget /FT /Tx /T (${name}) /Rect [10 40 190 60] /P 3 0 R >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
  ];
  let [text, table] = ['%PDF-1.4\n', '0000000000 65535 f \n'];
  for (const [at, object] of objects.entries()) {
    table += `${String(text.length).padStart(10, '0')} 00000 n \n`;
    text += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${text}xref\n0 6\n${table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n${text.length}\n%%EOF\n`;
}

test.skipIf(!hasRegistries)(
  'an MCP client fills a form, and makes a chart and a GIF, with packages that are ready offline',
  async () => {
    const { follow } = await openClient(
      makeProject(SKILLS, shellSkill({ shell: { pip: ['pypdf'], npm: ['omggif'] } })),
    );

    const filled = await follow('fill-form', { 'form.pdf': formWithField('name') });
    expect(filled.path).toBe('filled.pdf');
    expect(filled.bytes.toString('latin1')).toMatch(/\/V \(Ada\)/);

    expect((await follow('chart')).bytes.includes('xl/charts/chart1.xml')).toBe(true);

    const gif = await follow('blink');
    expect(gif.bytes.toString('latin1', 0, 6)).toBe('GIF89a');
    expect(gif.content).toContainEqual({ type: 'image', mimeType: 'image/gif', data: gif.bytes.toString('base64') });
  },
  TEN_MINUTES,
);

test.skipIf(!hasPrograms || !installed('soffice', 'pdftotext'))(
  'an MCP client converts a document with LibreOffice',
  async () => {
    const { follow } = await openClient(makeProject(CONVERT, shellSkill()));
    const { bytes } = await follow('to-pdf', { 'letter.rtf': String.raw`{\rtf1\ansi Dear reader\par}` });
    expect(execFileSync('pdftotext', ['-', '-'], { input: bytes, encoding: 'utf8' }).trim()).toBe('Dear reader');
  },
  TEN_MINUTES,
);

test.skipIf(!hasRegistries || !installed('npm'))(
  'pip, uv and npm install into the workspace, and what they installed is there after a restart',
  async () => {
    const hosts = ['pypi.org', 'files.pythonhosted.org', 'registry.npmjs.org'];
    const dir = makeProject({ 'package.json': '{}' }, shellSkill({ network_policy: { allowed_hosts: hosts } }));
    const run = async (command) => (await (await openClient(dir)).call('shell', { command })).structuredContent;
    const installing = await run('pip install six && uv pip install idna && npm install --no-audit ms');
    expect(installing.exit_code, installing.stderr).toBe(0);
    expect((await run(`python -c 'import six, idna' && node -p 'require("ms")(1000)'`)).stdout).toBe('1s\n');
    expect(readFileSync(join(dir, 'package.json'), 'utf8')).toBe('{}');
  },
  TEN_MINUTES,
);
