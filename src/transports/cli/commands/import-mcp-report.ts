import type { ServerReport } from '../../../authoring/mcp/import-host.js';
import type { ConfigReport } from '../../../authoring/mcp/import-mcp.js';
import { proposeSealing } from '../../../secrets/sealing/propose.js';
import { counted, table } from '../layout.js';

export function describeImport(report: ServerReport | ConfigReport, dryRun: boolean): string {
  const parts = 'servers' in report ? describeConfig(report, dryRun) : [describeServer(report, dryRun)];
  return [...parts, ...(dryRun ? ['This was a dry run: no skill was written.'] : [])].join('\n\n');
}

function describeConfig({ servers, others }: ConfigReport, dryRun: boolean): string[] {
  const imported = servers.filter(({ skills }) => skills.length > 0).length;
  return [
    ...servers.map((server) => `${server.name}:\n${describeServer(server, dryRun)}`),
    ...others.map(({ name, status, reason }) => `${name}: ${status}. ${reason}`),
    `${imported} of ${counted(servers.length + others.length, 'server')} ${dryRun ? 'can be ' : ''}imported.`,
  ];
}

function describeServer(report: ServerReport, dryRun: boolean): string {
  const { prefix, skills, skipped, dropped, hosts, folders, secrets, stored, declined } = report;
  const all = `--skill '${prefix}-*'`;
  return [
    skills.length > 0 && table(skills.map(({ status, id, tool }) => [status, id, tool])),
    ...skipped.map(({ tool, reason }) => `skipped ${tool}: ${reason}`),
    ...skills.map(({ id, difference }) => difference && `The server now describes ${id} differently:\n${difference}`),
    ...dropped.map((folder) => `The server no longer has the tool of ${folder}. Remove that folder.`),
    `${counted(skills.length, 'tool')} of ${report.package}, which may reach ${hosts.join(', ') || 'no host'}.`,
    ...folders.map(({ path, access }) => `It may ${access === 'write' ? 'read and write' : 'read'} ${path}.`),
    report.data && 'It has a folder of its own that lasts.',
    declined.length > 0 && `It was not given what it seems to need. Add --yes, or choose from: ${declined.join(' ')}`,
    ...secrets.map((name) =>
      stored.includes(name)
        ? `${name} ${dryRun ? 'would be' : 'is'} in the secret store, and granted to these tools.`
        : `Store ${name} and grant it with "skillyard secret set ${name} ${all}". If it is stored already, write "grant" for "set".`,
    ),
    ...(hosts.length > 0 ? secrets.map((name) => proposeSealing(name, `${prefix}-*`, hosts)) : []),
    skills.some(({ status }) => status === 'kept') &&
      'A kept skill was edited, and stays on the version that it names. Change that, or remove its skill.yaml and import again.',
    ...report.notes,
  ]
    .filter(Boolean)
    .join('\n');
}
