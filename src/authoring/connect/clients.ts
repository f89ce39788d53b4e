import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export interface Client {
  title: string;
  /** Where the file lists its servers. Codex's is the one in TOML. */
  key: 'mcpServers' | 'servers' | 'mcp_servers';
  /** From the project's folder. */
  projectFile?: string;
  userFile(): string;
  /** What the user must still do. */
  next: string;
}

export const CLIENTS = {
  'claude-desktop': {
    title: 'Claude Desktop',
    key: 'mcpServers',
    userFile: () => join(packagedClaude() ?? join(appData(), 'Claude'), 'claude_desktop_config.json'),
    next: 'Quit it and start it again.',
  },
  'claude-code': {
    title: 'Claude Code',
    key: 'mcpServers',
    projectFile: '.mcp.json',
    userFile: () => join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json'),
    next: 'Start it again, and approve the server if it asks.',
  },
  cursor: {
    title: 'Cursor',
    key: 'mcpServers',
    projectFile: '.cursor/mcp.json',
    userFile: () => join(homedir(), '.cursor/mcp.json'),
    next: 'Turn the server on in its MCP settings.',
  },
  vscode: {
    title: 'VS Code',
    key: 'servers',
    projectFile: '.vscode/mcp.json',
    userFile: () => join(appData(), 'Code/User/mcp.json'),
    next: 'Start the server from "MCP: List Servers".',
  },
  codex: {
    title: 'Codex',
    key: 'mcp_servers',
    projectFile: '.codex/config.toml',
    userFile: () => join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml'),
    next: "Start it again. It reads a project's file only if you trust the project.",
  },
  gemini: {
    title: 'Gemini CLI',
    key: 'mcpServers',
    projectFile: '.gemini/settings.json',
    userFile: () => join(homedir(), '.gemini/settings.json'),
    next: 'Start it again.',
  },
} satisfies Record<string, Client>;

export type ClientName = keyof typeof CLIENTS;

function appData(): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library/Application Support');
  if (process.platform === 'win32') return process.env.APPDATA || join(homedir(), 'AppData/Roaming');
  return process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
}

/** Installed as an MSIX package, Claude Desktop has its own copy of that folder. */
function packagedClaude(): string | undefined {
  if (process.platform !== 'win32' || !process.env.LOCALAPPDATA) return undefined;
  const packages = join(process.env.LOCALAPPDATA, 'Packages');
  const name = existsSync(packages) ? readdirSync(packages).find((each) => each.startsWith('Claude_')) : undefined;
  return name && join(packages, name, 'LocalCache/Roaming/Claude');
}
