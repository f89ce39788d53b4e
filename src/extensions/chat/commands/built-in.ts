/** What the `skillyard` program keeps for itself. A test holds this list to the program. */
export const BUILT_IN_COMMANDS: readonly string[] =
  `run list show search eval ask tools files data servers init new types dev test import generate drafts suggest-schema pack keygen
  install uninstall serve mcp connect chat worker cluster migrate check doctor calls health events token audit secret approvals
  approve reject assign enable disable deprecate rollout promote publish market completion help`.split(/\s+/);

/** At a terminal, these never reach a configured command. */
export const BUILT_IN_FLAGS: readonly string[] = ['dir', 'json', 'idempotency-key', 'help'];
