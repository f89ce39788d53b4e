// The page of the HTTP API.
import { OPERATIONS } from '../../dist/operations/table.js';
import { ROUTES } from '../../dist/transports/http/routes/index.js';
import { SCHEMAS } from '../../dist/transports/http/schemas.js';
import { COMMANDS } from './commands.js';
import { anchorOf, code, linkTo, listed, page, plain, sentence, table } from './markdown.js';
import { COUNTERPARTS, GROUPS, PATH_PARTS, RIGHTS } from './route-notes.js';

const TYPES = { string: 'text', integer: 'whole number', number: 'number', boolean: '`true` or `false`', list: 'list' };
const OTHERS = 'Other routes';

export function routesPage() {
  const routes = ROUTES.map(readRoute);
  const groups = [...Object.keys(GROUPS), OTHERS]
    .map((heading) => ({ heading, within: routes.filter(({ group }) => group === heading) }))
    .filter(({ within }) => within.length > 0);
  const text = page('Route reference', 'the table of operations and the HTTP routes', [
    '`skillyard serve` offers these routes, and describes them in full at `/openapi.json`. Send a token as ' +
      '`Authorization: Bearer TOKEN`. An anonymous caller is one without a token, which only `skillyard serve --anonymous` lets in. ' +
      'Every caller sees only the skills that its roles allow.',
    'A body is JSON, whatever `Content-Type` says, in UTF-8 unless it declares another `charset`. An unknown key in a body or ' +
      'query is refused, and a list in a query is separated by commas. Any route may answer with [an error](errors.md).',
    'In an answer, `?` marks a field that may be absent. Where an answer has `next_cursor`, pass it as `cursor` to get the next page.',
    groups.map(({ heading }) => `- [${heading}](#${anchorOf(heading)})`).join('\n'),
    groups.map(({ heading, within }) => [
      `## ${heading}`,
      table(
        ['Route', 'Purpose'],
        within.map(({ name, summary }) => [linkTo(name), plain(sentence(summary))]),
      ),
      within.map(routeSection),
    ]),
  ]);
  const strays = Object.keys({ ...RIGHTS, ...COUNTERPARTS }).filter(
    (name) => !ROUTES.some((r) => r.operation === name),
  );
  if (strays.length > 0) throw new Error(`route-notes.js names operations that do not exist: ${strays.join(', ')}.`);
  return { text, undescribed: routes.flatMap(undescribedIn) };
}

function readRoute(route) {
  const { method, path, operation } = route;
  const entry = OPERATIONS.find(({ name }) => name === operation);
  const [, before, inPath] = /([^/]+)\/\{(\w+)\}/.exec(path) ?? [];
  const inPlace = (place, given = {}) => Object.entries(given).map(([name, field]) => ({ ...field, name, place }));
  const [command = entry?.command?.usage.replace(/ [<[].*/, ''), library = entry?.method] =
    COUNTERPARTS[operation] ?? [];
  if (command && !COMMANDS.some(({ name }) => name === command)) throw new Error(`There is no command "${command}".`);
  return {
    ...route,
    name: `${method} ${path}`,
    group: Object.keys(GROUPS).find((heading) => GROUPS[heading].test(path)) ?? OTHERS,
    who: [whoMay(route, entry), RIGHTS[operation]].filter(Boolean).join(' '),
    command,
    library,
    fields: [
      ...(inPath ? inPlace('Path', { [inPath]: { type: 'string', description: PATH_PARTS[before] } }) : []),
      ...inPlace('Query', route.query),
      ...inPlace('Header', route.headers),
      ...inPlace('Body', route.body),
    ],
  };
}

function whoMay(route, entry) {
  if (route.probe || route.public) return 'Anyone, with no token.';
  if (!entry) return '';
  if (entry.who === 'anyone') return 'Any caller, an anonymous one included.';
  return entry.who.admin ? 'Only an admin.' : 'A caller with a token.';
}

function routeSection({ name, summary, who, fields, takesBytes, answers, command, library }) {
  const facts = [
    `Who may: ${who}`,
    takesBytes && 'Body: the bytes themselves, not a form.',
    ...Object.entries(answers).map(([status, answer]) => `Answers ${status}${answerOf(answer)}.`),
    command && `Command: ${linkTo(command, 'commands.md')}.`,
    library && `Library: ${code(`yard.${library}`)}.`,
  ];
  return [
    `### ${code(name)}`,
    plain(sentence(summary)),
    facts
      .filter(Boolean)
      .map((fact) => `- ${fact}`)
      .join('\n'),
    table(['In', 'Name', 'Type', 'Meaning'], fields.map(fieldRow)),
  ];
}

function fieldRow({ place, name, type, enum: choices, required, description }) {
  const shown = choices ? listed(choices.map(code), 'or') : (TYPES[type] ?? 'JSON');
  return [place, `${code(name)}${required ? ' (required)' : ''}`, shown, plain(description)];
}

/** Names the top-level fields, with `?` after those that may be absent. */
function answerOf(answer) {
  if (answer === 'bytes') return ' with a body of its own media type';
  const name = typeof answer === 'string' ? answer : answer.$ref?.split('/').at(-1);
  const { properties = {}, required = [] } = name ? SCHEMAS[name] : answer;
  const fields = Object.keys(properties).map((key) => code(required.includes(key) ? key : `${key}?`));
  return fields.length > 0 ? ` with ${listed(fields)}` : '';
}

function undescribedIn({ name, summary, who, fields }) {
  return [
    ...(summary ? [] : [name]),
    ...(who ? [] : [`who may use ${name} (RIGHTS in scripts/reference/route-notes.js)`]),
    ...fields.filter(({ description }) => !description).map((field) => `${name} ${field.name}`),
  ];
}
