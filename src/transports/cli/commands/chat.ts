import { type Command, InvalidArgumentError } from 'commander';
import { formatProblem } from '../../../core/problem.js';
import { DEFAULT_SLACK_COMMAND } from '../../../extensions/chat/platforms/names.js';
import { action, type Invocation } from '../invocation.js';
import { UsageError } from '../usage.js';

interface ManifestFlags {
  url?: string;
  socket?: true;
  single?: true;
  name: string;
}

const MAX_APP_NAME = 35;

export function addChat(program: Command): void {
  program
    .command('chat')
    .description('set up chat platforms')
    .command('manifest')
    .description('print a Slack app manifest for the commands of cli-config.yaml')
    .option('--url <address>', "for the webhook: this server's public https address", requestUrlOption)
    .option('--socket', 'for Socket Mode, which needs no public address')
    .option('--single', 'register only the slash command behind which all others are found')
    .option('--name <name>', "the app's name", appNameOption, 'Skillyard')
    .action(action(printManifest));
}

async function printManifest(invocation: Invocation, { url, socket, single, name }: ManifestFlags): Promise<void> {
  if ((url === undefined) === (socket === undefined)) {
    throw new UsageError('Give either --url https://HOST for the webhook, or --socket for Socket Mode.');
  }
  const { terminal } = invocation;
  const { listings, problems, command } = await invocation.withRuntime(async ({ commands, settings }) => ({
    listings: single ? [] : await commands.list(),
    problems: single ? [] : await commands.problems(),
    command: settings.chat?.slack?.command ?? DEFAULT_SLACK_COMMAND,
  }));
  // Pasted over an app's manifest, one that lacks the broken commands would remove them from Slack.
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) {
    for (const problem of errors) terminal.log({ level: 'error', message: formatProblem(problem) });
    invocation.markFailed();
    return;
  }
  const [{ appManifest }, { stringify }] = await Promise.all([
    import('../../../extensions/chat/platforms/slack/app-manifest.js'),
    import('yaml'),
  ]);
  const { manifest, leftOut } = appManifest(listings, { name, command, requestUrl: url });
  terminal.result(manifest, () => stringify(manifest, { lineWidth: 0 }).trimEnd());
  for (const left of leftOut) terminal.note(`People type "${command} ${left.name}", since ${left.reason}.`);
}

function requestUrlOption(text: string): string {
  if (!/^https:\/\/[^?#@]+$/i.test(text.trim()) || !URL.parse(text)) {
    throw new InvalidArgumentError('Slack needs an https address with no query, such as https://skills.example.com.');
  }
  return `${new URL(text).href.replace(/(?:\/chat\/slack)?\/*$/, '')}/chat/slack`;
}

function appNameOption(text: string): string {
  const name = text.trim();
  if (name === '' || name.length > MAX_APP_NAME)
    throw new InvalidArgumentError(`Give 1 to ${MAX_APP_NAME} characters.`);
  return name;
}
