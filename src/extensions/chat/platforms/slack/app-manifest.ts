import type { CommandListing } from '../../commands/interpretation.js';
import { SLASH_COMMAND } from '../names.js';

export interface ManifestOptions {
  name: string;
  /** The slash command behind which all others are found. */
  command: string;
  /** Where Slack posts. Undefined for Socket Mode. */
  requestUrl: string | undefined;
}

/** Slack's reference says 50, but apps are reported to be refused above this. */
const MAX_SLASH_COMMANDS = 25;
const MAX_DESCRIPTION = 100;
const MAX_USAGE_HINT = 1000;

/** Slack's own commands. One of them in a manifest makes Slack refuse it whole. */
const RESERVED = new Set(
  `active apps archive away call collapse dm dnd expand feed feedback help huddle invite join kick leave me msg mute open
   prefs pro remind remove rename search shortcuts shrug status topic who`.split(/\s+/),
);

/** `leftOut` names the commands that could not get a slash command of their own, each with the reason. */
export function appManifest(
  listings: CommandListing[],
  { name, command, requestUrl }: ManifestOptions,
): { manifest: object; leftOut: { name: string; reason: string }[] } {
  const slashCommand = (typed: string, description: string, usage: string): object => ({
    command: typed,
    ...(requestUrl !== undefined && { url: requestUrl }),
    description: shortened(description, MAX_DESCRIPTION),
    ...(usage !== '' && { usage_hint: shortened(usage, MAX_USAGE_HINT) }),
    // Only escaped text tells a link or a mention apart from the same characters typed by hand.
    should_escape: true,
  });
  const slashCommands = [slashCommand(command, 'Run a command, or see which there are', 'help')];
  const leftOut = [];
  for (const [word, { description, usage }] of byFirstWord(listings)) {
    const reason = whyLeftOut(word, command, slashCommands.length);
    if (reason) leftOut.push({ name: word, reason });
    else slashCommands.push(slashCommand(`/${word}`, description || `Run ${word}`, usage));
  }
  const manifest = {
    display_information: { name },
    features: {
      bot_user: { display_name: command.slice(1) },
      // Direct messages from the app are shown in this tab.
      app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
      slash_commands: slashCommands,
    },
    oauth_config: { scopes: { bot: ['commands', 'chat:write'] } },
    settings: {
      interactivity: { is_enabled: true, ...(requestUrl !== undefined && { request_url: requestUrl }) },
      socket_mode_enabled: requestUrl === undefined,
      token_rotation_enabled: false,
    },
  };
  return { manifest, leftOut };
}

/** A group of subcommands is one slash command. */
function byFirstWord(listings: CommandListing[]): Map<string, { description: string; usage: string }> {
  const entries = new Map<string, { description: string; usage: string }>();
  for (const { name, description, usage } of listings) {
    const [word = '', subcommand] = name.toLowerCase().split(' ');
    if (subcommand === undefined) {
      entries.set(word, { description, usage });
      continue;
    }
    const choices = new Set(entries.get(word)?.usage.split(' | ')).add(subcommand);
    entries.set(word, { description: `The ${word} commands`, usage: [...choices].join(' | ') });
  }
  return entries;
}

function whyLeftOut(word: string, command: string, count: number): string | undefined {
  if (RESERVED.has(word)) return 'Slack keeps that name for itself';
  if (`/${word}` === command) return 'that name leads to all commands';
  if (!SLASH_COMMAND.test(`/${word}`)) return 'a slash command has at most 31 ASCII letters, digits, "-" and "_"';
  return count >= MAX_SLASH_COMMANDS ? `an app has room for ${MAX_SLASH_COMMANDS} slash commands` : undefined;
}

function shortened(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}
