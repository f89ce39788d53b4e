/** How a server on this machine is started. Each text may hold `${secrets.NAME}` and `${folders.NAME}`. */
interface Start {
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

/** A stdio MCP server from a registry. */
export interface PackageServer extends Start {
  registry: 'npm' | 'pypi';
  name: string;
  /** For npm a range or a tag may stand here, but not for a skill that calls a tool. Empty for the newest. */
  version: string;
  /** PyPI's optional parts. */
  extras: string[];
  /** Which of the package's programs, where it has several. */
  command?: string | undefined;
  /** More requirements from PyPI, which pin or lock its dependencies. */
  with?: string[];
}

/** A stdio MCP server that is a program of this machine. */
export interface ProgramServer extends Start {
  registry?: undefined;
  /** The program, and its script or module. */
  name: string;
  /** A program's name, or a path in a granted folder. */
  exec: string;
}

/** An MCP server that is reached over HTTP. Its headers, and its URL after the host, may hold `${secrets.NAME}`. */
export interface RemoteServer {
  registry?: undefined;
  /** The URL without its query. */
  name: string;
  url: string;
  headers: Record<string, string>;
  /** Absent for Streamable HTTP, which falls back to SSE where the server refuses it. */
  transport?: 'sse';
}

export type McpServer = PackageServer | ProgramServer | RemoteServer;

/** The `mcp` key of a manifest. With no `tool`, the skill gives the server's version and its list of tools. */
export interface McpTool {
  server: McpServer;
  tool?: string | undefined;
  /** Of the tool's description and schemas as they were imported, so that `check` can tell when the server's differ. */
  digest?: string;
}

export type Package = Pick<PackageServer, 'registry' | 'name' | 'version' | 'extras'>;

export const SECRET_IN_ENV = /\$\{\s*secrets\.(\w+)\s*\}/g;
export const FOLDER_IN_TEXT = /\$\{\s*folders\.([\w-]+)\s*\}/g;
const PLACEHOLDER = new RegExp(`${SECRET_IN_ENV.source}|${FOLDER_IN_TEXT.source}`, 'g');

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
export function fillIn<Server extends McpServer>(server: Server, values: { secrets: Values; folders: Values }): Server {
  const fill = (text: string): string =>
    text.replace(
      PLACEHOLDER,
      (_, secret: string | undefined, folder: string) =>
        (secret ? values.secrets[secret] : values.folders[folder]) ?? '',
    );
  const fillEach = (texts: Values): Values =>
    Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, fill(text)]));
  if ('url' in server) return { ...server, url: fill(server.url), headers: fillEach(server.headers) };
  return {
    ...server,
    ...('exec' in server && { exec: fill(server.exec) }),
    ...(server.cwd !== undefined && { cwd: fill(server.cwd) }),
    args: server.args.map(fill),
    env: fillEach(server.env),
  };
}
