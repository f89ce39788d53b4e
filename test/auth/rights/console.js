const kinds = ['anonymous', 'roleless', 'member', 'approver', 'admin'];
const answered = Object.fromEntries(kinds.map((kind) => [kind, 200]));

export default {
  showConsole: { outcomes: { ...answered, none: 200 } },
  showConsoleFile: { outcomes: { ...answered, none: 200 }, subject: 'icon.svg' },
  showCatalog: { outcomes: answered, lists: true },
  streamCall: { outcomes: { ...answered, roleless: 404, approver: 404 }, subject: 'echo' },
};
