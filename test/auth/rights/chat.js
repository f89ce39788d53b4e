const NOT_SET_UP = 404;

/** A token counts for nothing here. The chat suite checks the signatures that do. */
export default {
  receiveChatMessage: {
    subject: 'slack',
    outcomes: Object.fromEntries(
      ['none', 'anonymous', 'roleless', 'member', 'approver', 'admin'].map((kind) => [kind, NOT_SET_UP]),
    ),
  },
};
