/** A stdio MCP server, as a package that runs in the guest's own process. */
export interface McpServer {
  registry: 'npm' | 'pypi';
  name: string;
  /** For npm a range or a tag may stand here, but not for a skill that calls a tool. Empty for the newest. */
  version: string;
  /** PyPI's optional parts. */
  extras: string[];
  /** Which of the package's programs, where it has several. */
  command?: string | undefined;
  args: string[];
  /** Values may hold `${secrets.NAME}`. They and `args` may hold `${folders.NAME}`. */
  env: Record<string, string>;
}

/** The `mcp` key of a manifest. With no `tool`, the skill gives the server's version and its list of tools. */
export interface McpTool {
  server: McpServer;
  tool?: string | undefined;
}

type Package = Pick<McpServer, 'registry' | 'name' | 'version' | 'extras'>;

export const SECRET_IN_ENV = /\$\{\s*secrets\.(\w+)\s*\}/g;
export const FOLDER_IN_TEXT = /\$\{\s*folders\.([\w-]+)\s*\}/g;
const PLACEHOLDER = new RegExp(`${SECRET_IN_ENV.source}|${FOLDER_IN_TEXT.source}`, 'g');

/** A server that does not know this revision answers with its own, and calling a tool is the same in each. */
export const MCP_HANDSHAKE = {
  protocolVersion: '2025-06-18',
  capabilities: {},
  clientInfo: { name: 'skillyard', version: '1' },
};

const SPECS = {
  npm: /^(?<name>(?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@(?<version>[\w^~][\w.+-]*))?$/,
  pypi: /^(?<name>[a-z\d][\w.-]*)(?:\[(?<extras>[\w.,-]+)\])?(?:(?:==|@)(?<version>\d[\w.!+-]*))?$/i,
};

/** Undefined for anything but a name in that registry, with or without a version. */
export function parsePackage(registry: Package['registry'], spec: string): Package | undefined {
  const { name, version = '', extras } = SPECS[registry].exec(spec.replaceAll(/\s*(==|,)\s*/g, '$1'))?.groups ?? {};
  return name === undefined ? undefined : { registry, name, version, extras: extras?.split(',') ?? [] };
}

export function formatPackage({ registry, name, version, extras }: Package): string {
  const wanted = extras.length > 0 ? `${name}[${extras.join(',')}]` : name;
  return version === '' ? wanted : `${wanted}${registry === 'npm' ? '@' : '=='}${version}`;
}

type Values = Readonly<Record<string, string>>;

/** In one pass, so that a value which looks like a placeholder stays as it is. */
export function fillIn(server: McpServer, { secrets, folders }: { secrets: Values; folders: Values }): McpServer {
  const fill = (text: string): string =>
    text.replace(
      PLACEHOLDER,
      (_, secret: string | undefined, folder: string) => (secret ? secrets[secret] : folders[folder]) ?? '',
    );
  const env = Object.fromEntries(Object.entries(server.env).map(([name, value]) => [name, fill(value)]));
  return { ...server, args: server.args.map(fill), env };
}
